// `-D name=value`.
#pragma once

#include "frontend/Frontend.h"
#include "frontend/eval/Sources.h"
#include "frontend/value/Value.h"

namespace trainc::frontend {

/// The value for each target of a top-level assignment in `file` that a define names.
llvm::DenseMap<const ast::Expression *, Value> resolveDefines(const ImportOptions &options,
                                                              const SourceFile &file, Heap &heap);

} // namespace trainc::frontend
