// When the temporary buffers of an entry point are alive.
#pragma once

#include "dialects/rt/Ops.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace trainc {

struct Lifetime {
  rt::AllocOp buffer;
  /// Rounded up to the alignment.
  int64_t bytes = 0;
  /// The numbers of the first and the last launch during which it may be in use.
  int64_t first = 0, last = 0;

  bool meets(const Lifetime &other) const { return first <= other.last && other.first <= last; }
};

int64_t alignedBytes(mlir::ShapedType type);

/// In the order of their first launches.
llvm::SmallVector<Lifetime> lifetimesOf(mlir::func::FuncOp function);

} // namespace trainc
