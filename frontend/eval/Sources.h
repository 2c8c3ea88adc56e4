// Reads and parses the files of a model.
#pragma once

#include "frontend/syntax/Ast.h"

#include "mlir/IR/Location.h"
#include "llvm/Support/SourceMgr.h"

#include <map>

namespace trainc::frontend {

struct Scope;

struct SourceFile {
  std::string path;
  /// Whether it is built in. Mistakes are not shown in such a file, but where it was called.
  bool isLibrary = false;
  ast::Block body;
  /// Null until it is run.
  Scope *globals = nullptr;
  bool finished = false;
};

class Sources {
public:
  Sources(llvm::SourceMgr &manager, mlir::MLIRContext &context)
      : manager(manager), context(context) {}

  /// Each path is parsed once.
  SourceFile &load(const std::string &path);
  /// The standard layers.
  SourceFile &loadLibrary();

  /// Unknown for an invalid location.
  mlir::Location resolve(llvm::SMLoc location) const;

private:
  SourceFile &parse(const std::string &path,
                    llvm::function_ref<std::unique_ptr<llvm::MemoryBuffer>()> read);

  llvm::SourceMgr &manager;
  mlir::MLIRContext &context;
  ast::Arena arena;
  std::map<std::string, SourceFile> files;
};

} // namespace trainc::frontend
