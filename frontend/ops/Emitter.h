// Builds nn ops by PyTorch's rules for broadcasting, type promotion and dimensions.
//
// Which ops are built must not depend on a coincidence of sizes, because the compiler compares the
// graphs of two batch sizes op by op. So nothing here is folded.
#pragma once

#include "dialects/nn/Builder.h"
#include "frontend/support/Checked.h"
#include "frontend/value/Arguments.h"

#include "llvm/ADT/MapVector.h"

namespace trainc::frontend {

using nn::isFloat;
using nn::Predicate;
using nn::rankOf;
using nn::Reduction;
using nn::Shape;
using nn::shapeOf;
using Sizes = llvm::ArrayRef<int64_t>;
using Operands = llvm::ArrayRef<Value>;

class Emitter : public nn::TensorBuilder {
public:
  /// Appends to `block`.
  Emitter(Heap &heap, mlir::Block &block, mlir::Location location);

  /// Refuses a graph of too many ops, or a tensor too large, among those built since the last call.
  void checkLimits();

  /// Records a likely mistake at the current line, once for each place in the source.
  void warn(const std::string &message);

  /// Tells apart the ops that draw random numbers.
  int64_t takeRandomStream() { return randomStreams++; }

  /// Builds one of the table's functions whose result is a tensor.
  Tensor call(llvm::StringRef function, Operands arguments);

  /// Fails for a type that tensors cannot have.
  mlir::Type elementType(DType type);
  Tensor castTo(Tensor input, DType type) { return cast(input, elementType(type)); }
  Tensor toFloat(Tensor input) { return castTo(input, DType::F32); }

  /// A tensor or a number as a tensor of the given type, and of a shape that it broadcasts to.
  Tensor convert(const frontend::Value &operand, Sizes shape, DType type);
  /// Like `convert`, for an operand that is yet to be checked. `what` names it.
  Tensor convertChecked(const frontend::Value &operand, Sizes shape, DType type,
                        llvm::StringRef what);
  /// Tensors and numbers in their common shape and their promoted type, raised to `atLeast`.
  llvm::SmallVector<Tensor> unify(Operands operands, DType atLeast = DType::Bool);

  /// Applies a binary op to operands that are unified first.
  template <typename Op>
  Tensor combine(const frontend::Value &lhs, const frontend::Value &rhs,
                 DType atLeast = DType::Bool) {
    llvm::SmallVector<Tensor> operands = unify({lhs, rhs}, atLeast);
    return binary<Op>(operands[0], operands[1]);
  }

  Tensor exp(Tensor x) { return unary<nn::ExpOp>(x); }
  Tensor log(Tensor x) { return unary<nn::LogOp>(x); }
  Tensor neg(Tensor x) { return unary<nn::NegOp>(x); }
  Tensor abs(Tensor x) { return unary<nn::AbsOp>(x); }
  Tensor logicalNot(Tensor x) { return binary<nn::XorOp>(x, 1.0); }
  Tensor isNan(Tensor x) { return compare(Predicate::Ne, x, x); }
  Tensor detach(Tensor x) { return isFloat(x) ? unary<nn::DetachOp>(x) : x; }
  /// These pass the whole gradient at the bound, as PyTorch's `clamp` does.
  Tensor clampMin(Tensor x, nn::Operand low);
  Tensor clampMax(Tensor x, nn::Operand high);
  /// log(1 + exp(x)), without overflow.
  Tensor softplus(Tensor x);
  /// x * log(y), and 0 where x is 0.
  Tensor xlogy(Tensor x, Tensor y);

  Tensor unsqueeze(Tensor input, int64_t axis);
  /// Drops an axis of size 1.
  Tensor squeeze(Tensor input, int64_t axis);
  /// Merges the axes from `begin` up to `end`; none give an axis of size 1.
  Tensor mergeAxes(Tensor input, int64_t begin, int64_t end);
  Tensor moveAxis(Tensor input, int64_t from, int64_t to);
  /// Applies `rows`, which works along the last axis and keeps the shape, along `axis`.
  Tensor alongAxis(Tensor input, int64_t axis, llvm::function_ref<Tensor(Tensor)> rows);
  /// Lays a vector along one axis of `shape`, and repeats it along the others.
  Tensor layAlong(Tensor vector, Sizes shape, int64_t axis);
  /// Replaces `axis` by the axes of `indices`.
  Tensor indexSelect(Tensor input, int64_t axis, Tensor indices, bool unchecked = false);

  /// These take ascending axes, and drop them. No axes give the input.
  Tensor reduceOver(Reduction kind, Tensor input, Sizes axes);
  Tensor mean(Tensor input, Sizes axes);
  Tensor vectorNorm(Tensor input, double order, Sizes axes);
  /// Along the last axis, which stays.
  Tensor logSoftmax(Tensor input);

  Tensor dropout(Tensor input, double probability, Sizes maskShape);
  Tensor dropoutMask(Sizes shape, double probability);
  /// PyTorch's `matmul`, on f32 tensors.
  Tensor product(Tensor lhs, Tensor rhs);

  Heap &heap;
  llvm::MapVector<mlir::Location, std::string> warnings;

private:
  mlir::Operation *lastChecked = nullptr;
  int64_t opCount = 0;
  int64_t randomStreams = 0;
};

DType dtypeOf(Tensor tensor);
/// PyTorch's `result_type`, of tensors and numbers.
DType promotedType(Operands operands);
/// The argument `name`, or `whenAbsent` for None.
DType dtypeArgument(const Arguments &args, DType whenAbsent, llvm::StringRef name = "dtype");

/// Arguments that must be tensors of a certain type.
Tensor floatArgument(const Arguments &args, llvm::StringRef name);
Tensor indexArgument(const Arguments &args, llvm::StringRef name);
Tensor boolArgument(const Arguments &args, llvm::StringRef name);
/// An argument that is the shape of a new tensor.
Shape shapeArgument(const Arguments &args, llvm::StringRef name);
/// A number from 0 to 1.
double probabilityArgument(const Arguments &args, llvm::StringRef name);

/// Refuses negative sizes, too many axes and too many elements.
void checkShape(Sizes shape);
int64_t sizeProduct(Sizes sizes);
std::string shapeText(Tensor tensor);
void requireRank(const Arguments &args, Tensor tensor, int64_t lowest, int64_t highest = INT64_MAX);
/// Checks that the shape of `input` ends in `sizes`, as `weight`, which may be null, expects.
void requireFeatures(Tensor input, Tensor weight, Sizes sizes);

/// The axis that `dim`, which may count from the end, names. `added` counts axes yet to be made.
int64_t axisOf(Tensor tensor, int64_t dim, int64_t added = 0);
/// The axes that `dims` name, in their order; each must be named once.
Shape axesOf(Tensor tensor, Sizes dims);
Shape allAxes(Tensor tensor);

std::optional<Shape> broadcastShapes(Sizes left, Sizes right);
/// The shape that the tensors among `operands` broadcast to.
Shape commonShape(Operands operands);

} // namespace trainc::frontend
