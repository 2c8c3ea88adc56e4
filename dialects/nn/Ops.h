// The nn dialect. Its ops are specified in the .td files beside this one.
#pragma once

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace trainc::nn {

class TensorBuilder;
class GradientBuilder;

using Shape = llvm::SmallVector<int64_t>;

/// On the module: the name of the model.
inline constexpr llvm::StringLiteral modelAttrName = "nn.model";
/// On an argument of `@forward`: the name of the input.
inline constexpr llvm::StringLiteral inputAttrName = "nn.name";

// The traits that Base.td describes.
template <typename Op>
class Pointwise : public mlir::OpTrait::TraitBase<Op, Pointwise> {};
template <typename Op>
class View : public mlir::OpTrait::TraitBase<Op, View> {};
template <typename Op>
class RowWise : public mlir::OpTrait::TraitBase<Op, RowWise> {};

inline mlir::RankedTensorType typeOf(mlir::Value tensor) {
  return mlir::cast<mlir::RankedTensorType>(tensor.getType());
}
inline llvm::ArrayRef<int64_t> shapeOf(mlir::Value tensor) { return typeOf(tensor).getShape(); }
inline int64_t rankOf(mlir::Value tensor) { return typeOf(tensor).getRank(); }
inline int64_t elementCount(mlir::Value tensor) { return typeOf(tensor).getNumElements(); }
inline mlir::Type elementTypeOf(mlir::Value tensor) { return typeOf(tensor).getElementType(); }
inline bool isFloat(mlir::Value tensor) { return elementTypeOf(tensor).isFloat(); }

/// The bytes that one element takes in memory; a boolean takes one.
inline int64_t elementBytes(mlir::Type element) {
  return llvm::divideCeilSigned(element.getIntOrFloatBitWidth(), 8);
}
inline int64_t byteSize(mlir::ShapedType type) {
  return type.getNumElements() * elementBytes(type.getElementType());
}

/// The boolean tensor type with the shape of `type`.
mlir::Type boolLike(mlir::Type type);

/// `shape` without the ascending `axes`.
Shape dropAxes(llvm::ArrayRef<int64_t> shape, llvm::ArrayRef<int64_t> axes);

/// The type of a parameter or of state; null for any other op, or none.
mlir::RankedTensorType declaredType(mlir::Operation *symbol);

/// The number that fills `tensor`, if it is an `nn.fill` or a view of one.
std::optional<double> fillValue(mlir::Value tensor);

/// The tensor that `tensor` is a chain of views of, or itself.
mlir::Value viewSource(mlir::Value tensor);

} // namespace trainc::nn

#include "dialects/nn/Dialect.h.inc"
#include "dialects/nn/Enums.h.inc"
#include "dialects/nn/Interfaces.h.inc"

#define GET_OP_CLASSES
#include "dialects/nn/Ops.h.inc"
