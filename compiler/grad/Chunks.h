// What the chunking of the loss tells the gradient pass.
#pragma once

#include "llvm/ADT/StringRef.h"

namespace trainc {

/// On an op: the number of the chunk that it belongs to.
inline constexpr llvm::StringLiteral chunkAttrName = "nn.chunk";

} // namespace trainc
