// What a flat graph remembers of the model's modules.
#pragma once

#include "mlir/IR/Location.h"
#include "mlir/IR/Operation.h"

namespace trainc::nn {

/// On the module: a dictionary from the dotted path of each of the model's modules to its class.
inline constexpr llvm::StringLiteral modulesAttrName = "nn.modules";

/// The path of the innermost module that `op` was made in; empty for the model itself.
inline llvm::StringRef modulePathOf(mlir::Operation *op) {
  auto named = mlir::dyn_cast<mlir::NameLoc>(op->getLoc());
  return named ? named.getName().getValue() : llvm::StringRef();
}

} // namespace trainc::nn
