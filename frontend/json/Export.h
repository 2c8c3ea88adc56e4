// Writes the `graph` stage as a JSON graph.
#pragma once

#include "mlir/IR/BuiltinOps.h"

namespace trainc::frontend {

/// The batch sizes at which a model is compared with itself at `batch`, to learn how its numbers
/// follow the batch size. It must work at the first `neededProbes`; the rest check the result.
llvm::SmallVector<int64_t> probeBatchSizes(int64_t batch);
inline constexpr size_t neededProbes = 4;

/// `probes` are one model at such sizes. Writes nothing, and fails, if they differ in more than
/// numbers that a formula gives.
mlir::LogicalResult writeJsonGraph(llvm::ArrayRef<mlir::ModuleOp> probes,
                                   llvm::raw_ostream &output);

/// Writes a graph that holds for the batch size of `model` alone.
void writeFixedJsonGraph(mlir::ModuleOp model, llvm::raw_ostream &output);

} // namespace trainc::frontend
