// Lists a program's kernels and launches, with their streams and what they wait for.
#pragma once

#include "runtime/program/Manifest.h"

#include "mlir/IR/BuiltinOps.h"

namespace trainc {

/// The module's kernels come first, in its order, and then each distinct collective and copy.
void describeLaunches(mlir::ModuleOp module,
                      llvm::function_ref<runtime::Argument(mlir::Value)> locate,
                      runtime::Manifest &manifest);

} // namespace trainc
