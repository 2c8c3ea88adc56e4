// Follows the examples of a batch through a model, to learn whether its loss can be cut by them.
#pragma once

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/DenseMap.h"

namespace trainc {

/// What one micro-batch holds of a value of the global batch.
struct Share {
  enum class Kind : uint8_t {
    /// All of it.
    Whole,
    /// The part that belongs to its examples.
    Rows,
    /// A term: the value is the sum over the micro-batches.
    Term,
  };
  Kind kind = Kind::Whole;
  /// For `Rows`: the axis that holds the examples.
  int64_t axis = 0;
  /// For `Rows`: position `p` on that axis belongs to example `(p / run) % batch`. Zero where the
  /// value is the same all along the axis, and suits any run.
  int64_t run = 0;
  bool fromParameters = false;
  bool fromInputs = false;
  /// Whether it depends on a sum over the global batch.
  bool fromTotals = false;
};

/// Where and why a loss cannot be cut.
struct Obstacle {
  mlir::Location location;
  llvm::StringRef reason;
};

class ExampleFlow {
public:
  /// `model` carries the marks of `markBatchAxes`.
  explicit ExampleFlow(mlir::func::FuncOp model);

  const std::optional<Obstacle> &obstacle() const { return firstObstacle; }

  /// After an obstacle, only `fromParameters` and `fromInputs` are known.
  Share shareOf(mlir::Value value) const { return shares.lookup(value); }

  /// Whether `op` sums over the examples.
  bool sumsExamples(mlir::Operation *op) const;

private:
  /// Each of these completes `result`, or gives the reason why it cannot.
  llvm::StringRef follow(mlir::Operation *op, Share &result) const;
  llvm::StringRef followRows(mlir::Operation *op, int64_t axis, Share &result) const;
  llvm::StringRef followSum(mlir::Operation *op, Share &result) const;

  bool keepsExamplesApart(mlir::Operation *op, const Share &operand) const;
  bool isLinearInTerms(mlir::Operation *op) const;
  bool hasOperand(mlir::Operation *op, Share::Kind kind) const;

  int64_t batch;
  llvm::DenseMap<mlir::Value, Share> shares;
  std::optional<Obstacle> firstObstacle;
};

} // namespace trainc
