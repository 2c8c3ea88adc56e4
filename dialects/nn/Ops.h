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

/// On a parameter that is stored narrow: the symbol of the scalar that its values are multiplied
/// by.
inline constexpr llvm::StringLiteral scaleAttrName = "nn.scale";

// The traits that Base.td describes.
template <typename Op>
class Pointwise : public mlir::OpTrait::TraitBase<Op, Pointwise> {};
template <typename Op>
class View : public mlir::OpTrait::TraitBase<Op, View> {};
template <typename Op>
class RowWise : public mlir::OpTrait::TraitBase<Op, RowWise> {};

template <typename Op>
class Product : public mlir::OpTrait::TraitBase<Op, Product> {};
template <typename Op>
class Wide : public mlir::OpTrait::TraitBase<Op, Wide> {};

inline mlir::RankedTensorType typeOf(mlir::Value tensor) {
  return mlir::cast<mlir::RankedTensorType>(tensor.getType());
}
inline llvm::ArrayRef<int64_t> shapeOf(mlir::Value tensor) { return typeOf(tensor).getShape(); }
inline int64_t rankOf(mlir::Value tensor) { return typeOf(tensor).getRank(); }
inline int64_t elementCount(mlir::Value tensor) { return typeOf(tensor).getNumElements(); }
inline mlir::Type elementTypeOf(mlir::Value tensor) { return typeOf(tensor).getElementType(); }
inline bool isFloat(mlir::Value tensor) { return elementTypeOf(tensor).isFloat(); }

/// Whether `element` is a float of fewer than 32 bits.
inline bool isNarrow(mlir::Type element) {
  return element.isFloat() && element.getIntOrFloatBitWidth() < 32;
}
inline bool isNarrow(mlir::Value tensor) { return isNarrow(elementTypeOf(tensor)); }

/// Whether `op` is a cast from a narrow float to f32, which changes no value.
bool isWidening(mlir::Operation *op);
/// Whether `op` is a cast from f32 to a narrow float.
bool isNarrowing(mlir::Operation *op);

/// The limits of a float type.
double largestFinite(mlir::Type element);
double leastNormal(mlir::Type element);
/// The distance from 1 to the next float.
double epsilonOf(mlir::Type element);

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

#define GET_ATTRDEF_CLASSES
#include "dialects/nn/Attributes.h.inc"

#define GET_OP_CLASSES
#include "dialects/nn/Ops.h.inc"
