// Turns the operands of products into scaled FP8 matrices, by a recipe.
#pragma once

#include "compiler/precision/DelayedScales.h"
#include "dialects/fp8/Ops.h"

#include <map>

namespace trainc {

/// An operand of `fp8.scaled_matmul`, and the scales that undo its cast.
struct Quantized {
  mlir::Value data, scales;
};

class Quantizer {
public:
  Quantizer(Program &program, const ConvertProductsOptions &options)
      : program(program), options(options) {}

  fp8::Scaling scaling() const;

  /// The left operand of `product`, or the transpose of its right one. All of `micro` must come
  /// before `eval`, which borrows its delayed scales.
  Quantized quantize(nn::MatmulOp product, bool left);

  llvm::ArrayRef<DelayedScale> getDelayedScales() const { return delayedScales; }

private:
  /// One way of quantising a matrix.
  struct Form {
    /// The shape of its scales, before any padding.
    nn::Shape blocks;
    Quantized padded;
    Quantized transposed;
    /// An index into `delayedScales`.
    size_t delayed = 0;
  };
  /// What has been built from a matrix. New ops go after `last`, close to the matrix itself.
  struct Source {
    mlir::Operation *last = nullptr;
    std::map<std::pair<const void *, nn::Shape>, Form> forms;
  };
  /// A factor of the layer with a given weight.
  using Use = std::pair<mlir::StringAttr, nn::Factor>;

  nn::Shape paddedShape(mlir::Value matrix) const;
  nn::Shape chooseBlocks(mlir::Value matrix, int64_t summedAxis, nn::Factor factor,
                         nn::Factor absent) const;
  mlir::Value pad(nn::TensorBuilder &b, mlir::Value matrix, llvm::ArrayRef<int64_t> shape) const;
  mlir::Value currentScale(nn::TensorBuilder &b, mlir::Value amax, mlir::Type format) const;
  size_t delayedScaleFor(Use use, mlir::Type format, bool trains);
  void build(nn::TensorBuilder &b, Form &form, mlir::Value matrix, mlir::Type format, Use use,
             bool trains);

  Program &program;
  const ConvertProductsOptions &options;
  llvm::DenseMap<mlir::Value, Source> sources;
  llvm::SmallVector<DelayedScale> delayedScales;
  /// The delayed scales of each use in `micro`, in order, and how many of them `eval` has taken.
  llvm::DenseMap<Use, llvm::SmallSetVector<size_t, 1>> scalesInTraining;
  llvm::DenseMap<Use, size_t> takenInEvaluation;
};

} // namespace trainc
