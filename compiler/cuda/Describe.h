// Adds to the runtime's view of a program what only a GPU's has.
#pragma once

#include "runtime/program/Manifest.h"

#include "mlir/IR/BuiltinOps.h"

namespace trainc::cuda {

/// Describes the library calls, and sets the twins of the entry points apart. `manifest` is what
/// `describeProgram` gave for `module`.
void describeCalls(mlir::ModuleOp module, runtime::Manifest &manifest);

} // namespace trainc::cuda
