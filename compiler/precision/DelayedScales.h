// The state of the delayed FP8 recipe.
#pragma once

#include "compiler/Passes.h"
#include "compiler/support/Program.h"

namespace trainc {

/// One tensor's scale, which follows the amaxes of earlier steps.
class DelayedScale {
public:
  DelayedScale(Program &program, llvm::StringRef label, mlir::Type format);

  /// The scale of this step. It starts as 1.
  mlir::Value current(nn::TensorBuilder &b) const;

  /// Keeps the largest of the step's `amax`es. Called once, in `micro`.
  void record(nn::TensorBuilder &b, mlir::Value amax) const;

  /// Adds the step's amax to the history and derives the next scale. Called once, in `update`.
  void advance(nn::TensorBuilder &b, const ConvertProductsOptions &options) const;

private:
  mlir::Value advanceHistory(nn::TensorBuilder &b, mlir::Value latest, int64_t length) const;

  Program *program;
  mlir::Type format;
  nn::StateOp scale, stepAmax;
};

} // namespace trainc
