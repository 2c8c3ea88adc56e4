// Builds nn ops, and works out their result types.
#pragma once

#include "dialects/nn/Ops.h"

#include "mlir/IR/Builders.h"

namespace trainc::nn {

/// A tensor, or a number that stands for a tensor of the other operand's type.
struct Operand {
  Operand(mlir::Value tensor) : tensor(tensor) {}
  Operand(mlir::TypedValue<mlir::RankedTensorType> tensor) : tensor(tensor) {}
  Operand(double number) : number(number) {}

  mlir::Value tensor;
  double number = 0;
};

/// The operands of an attention; `bias` and `keep` may be null. See `nn.attention`.
struct AttentionOperands {
  mlir::Value query, key, value, bias, keep;
  double scale = 1;
  std::optional<int64_t> before, after;
  std::optional<double> softCap;
};

/// Nothing is folded, broadcast or promoted unless a method says so.
class TensorBuilder : public mlir::ImplicitLocOpBuilder {
public:
  using ImplicitLocOpBuilder::ImplicitLocOpBuilder;
  using Value = mlir::Value;
  using Sizes = llvm::ArrayRef<int64_t>;

  /// Builds before `op`, at its location, and tells `builder`'s listener.
  static TensorBuilder before(mlir::Operation *op, const mlir::OpBuilder &builder);
  static TensorBuilder before(mlir::Operation *op) { return before(op, mlir::OpBuilder(op)); }

  Value fill(Sizes shape, mlir::Type element, double number);
  Value fillInteger(Sizes shape, mlir::Type element, int64_t number);
  Value fillLike(Value tensor, double number);
  Value iota(Sizes shape);
  /// Each element's position along `axis`, as i64.
  Value positions(Sizes shape, int64_t axis);

  template <typename Op>
  Value unary(Value input) {
    return Op::create(*this, input.getType(), input);
  }
  template <typename Op>
  Value binary(Operand lhs, Operand rhs) {
    auto [left, right] = materialize(lhs, rhs);
    return Op::create(*this, left.getType(), left, right);
  }
  Value add(Operand lhs, Operand rhs) { return binary<AddOp>(lhs, rhs); }
  Value sub(Operand lhs, Operand rhs) { return binary<SubOp>(lhs, rhs); }
  Value mul(Operand lhs, Operand rhs) { return binary<MulOp>(lhs, rhs); }
  Value div(Operand lhs, Operand rhs) { return binary<DivOp>(lhs, rhs); }
  Value compare(Predicate predicate, Operand lhs, Operand rhs);
  /// Two numbers give f32.
  Value select(Value condition, Operand onTrue, Operand onFalse);
  /// Gives `input` itself if it has that type.
  Value cast(Value input, mlir::Type element);

  /// `input` as f32.
  Value widen(Value input) { return cast(input, getF32Type()); }
  /// The f32 `input`, rounded to the values that `element` holds.
  Value roundTo(Value input, mlir::Type element) { return widen(cast(input, element)); }

  Value reshape(Value input, Sizes shape);
  Value transpose(Value input, Sizes permutation);
  /// Swaps the last two axes.
  Value transposeMatrix(Value input);
  /// Adds leading axes as NumPy does.
  Value broadcast(Value input, Sizes shape);
  /// Undoes a reduction: repeats `input` along the `axes` of `shape`.
  Value spread(Value input, Sizes shape, Sizes axes);
  Value slice(Value input, int64_t axis, int64_t start, int64_t size, int64_t step = 1);
  Value concat(mlir::ValueRange inputs, int64_t axis);
  Value gather(Value input, Value indices, int64_t axis, bool unchecked = false);
  Value scatterAdd(Value base, Value indices, Value updates, int64_t axis, bool unchecked = false);

  Value reduce(Reduction kind, Value input, Sizes axes);
  Value reduceAll(Reduction kind, Value input);
  Value sum(Value input, Sizes axes) { return reduce(Reduction::Sum, input, axes); }
  /// Reduces the last axis.
  Value reduceRows(Reduction kind, Value input);
  Value meanOfRows(Value input);
  /// Repeats each element of `input` along a new last axis, to the shape of `like`.
  Value spreadRows(Value input, Value like);
  Value logSumExp(Value input);

  Value matmul(Value lhs, Value rhs, LinearAttr linear = {});
  AttentionOp attention(const AttentionOperands &operands);

private:
  std::pair<Value, Value> materialize(Operand lhs, Operand rhs);
};

/// For an `AttentionOp` or an `AttentionGradOp`.
template <typename Op>
AttentionOperands operandsOf(Op op) {
  mlir::FloatAttr cap = op.getSoftCapAttr();
  return {
      op.getQuery(),  op.getKey(),   op.getValue(),
      op.getBias(),   op.getKeep(),  op.getScale().convertToDouble(),
      op.getBefore(), op.getAfter(), cap ? std::optional(cap.getValueAsDouble()) : std::nullopt};
}

} // namespace trainc::nn
