// Rewrites that remove casts, or move them to where they save memory.
#pragma once

#include "mlir/IR/PatternMatch.h"

namespace trainc {

/// None of them changes a value.
void populateCastPatterns(mlir::RewritePatternSet &patterns);

} // namespace trainc
