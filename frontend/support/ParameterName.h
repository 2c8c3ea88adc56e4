#pragma once

#include "frontend/support/Error.h"

namespace trainc::frontend {

/// Refuses a name from a file that the program's own symbols or a weight file could have too.
inline void checkParameterName(llvm::StringRef name) {
  if (name.empty() || name == "forward" || name == "__metadata__" || name.contains('$'))
    fail("a parameter's name cannot be empty, 'forward' or '__metadata__', or hold a '$'");
}

} // namespace trainc::frontend
