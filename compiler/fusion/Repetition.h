// Decides which ops are computed anew by each kernel that uses them, and never stored.
#pragma once

#include "mlir/IR/Block.h"
#include "llvm/ADT/DenseSet.h"

namespace trainc {

/// Views, and what is made from positions and scalars alone. With `savesTraffic`, for a target
/// where arithmetic costs less than memory, also any pointwise op that is less to read that way;
/// stored ops that read the same are then moved together.
llvm::DenseSet<mlir::Operation *> findRepeatedOps(mlir::Block &block, bool savesTraffic);

} // namespace trainc
