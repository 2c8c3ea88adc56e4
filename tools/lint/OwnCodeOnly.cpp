// A plugin that keeps clang-tidy's checks to the project's own declarations. Without it they walk
// all of MLIR's headers for each file, which takes most of the time and reports nothing.
#include "clang/AST/ASTConsumer.h"
#include "clang/AST/ASTContext.h"
#include "clang/Basic/SourceManager.h"
#include "clang/Frontend/FrontendPluginRegistry.h"

using namespace clang;

namespace {

class ScopeSetter final : public ASTConsumer {
  void HandleTranslationUnit(ASTContext &context) override {
    std::vector<Decl *> own;
    // What is in a precompiled header stays unread.
    for (Decl *declaration : context.getTranslationUnitDecl()->noload_decls())
      if (SourceLocation location = declaration->getLocation();
          location.isValid() && !context.getSourceManager().isInSystemHeader(location))
        own.push_back(declaration);
    context.setTraversalScope(own);
  }
};

class OwnCodeOnly final : public PluginASTAction {
  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &, StringRef) override {
    return std::make_unique<ScopeSetter>();
  }
  bool ParseArgs(const CompilerInstance &, const std::vector<std::string> &) override {
    return true;
  }
  ActionType getActionType() override { return AddBeforeMainAction; }
};

FrontendPluginRegistry::Add<OwnCodeOnly> registration("own-code-only", "Skips system headers");

} // namespace
