// A Hugging Face config picks a family, which is a `.tc` program, and is given to it as a dict.
#pragma once

#include "frontend/eval/Interpreter.h"

namespace trainc::frontend {

/// Throws `Error`.
mlir::OwningOpRef<mlir::ModuleOp> importHuggingFace(Interpreter &interpreter);

} // namespace trainc::frontend
