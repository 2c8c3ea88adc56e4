// Finds the modules of a model from their dotted paths.
#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "llvm/ADT/StringSet.h"

namespace trainc {

/// `a`, `a.b` and `a.b.c` for `a.b.c`.
llvm::SmallVector<llvm::StringRef> prefixesOf(llvm::StringRef path);

/// Whether `path` ends in a position in a list.
bool isListMember(llvm::StringRef path);

/// The outermost modules that a model repeats: the members of a list, and the modules with layers
/// of their own whose class is used more than once.
class RepeatedBlocks {
public:
  explicit RepeatedBlocks(mlir::ModuleOp module);

  /// The block that holds the module or the parameter `path`; empty if there is none.
  llvm::StringRef blockOf(llvm::StringRef path) const;

private:
  llvm::StringSet<> repeated;
};

} // namespace trainc
