#pragma once

#include "frontend/eval/Interpreter.h"

namespace trainc::frontend {

/// Reads the JSON graph that the interpreter's options name. Throws `Error`.
mlir::OwningOpRef<mlir::ModuleOp> importJsonGraph(Interpreter &interpreter);

} // namespace trainc::frontend
