// Finds what an archive's operators mean: a function of library/aten.tc, or PyTorch's function of
// that name.
#pragma once

#include "frontend/eval/Interpreter.h"
#include "frontend/ops/Table.h"
#include "frontend/pt2/ExportedProgram.h"

namespace trainc::frontend::pt2 {

class Operators {
public:
  explicit Operators(Interpreter &interpreter)
      : interpreter(interpreter), library(interpreter.runAtenLibrary()) {}

  bool supports(const Node &node) const { return findAdapter(node) || findFunction(node); }
  /// What is known of the reason, which may be nothing.
  static llvm::StringRef whyUnsupported(const Node &node);
  /// Throws `Error`. `node` must be supported.
  Value call(const Node &node, CallArguments arguments) const;

  /// Whether the results of `node` share their memory with its input.
  static bool isView(const Node &node, const ExportedProgram &program);
  /// The input of the view `node`, once its result has been changed to `updated`.
  Value restore(const Node &node, const Value &updated, CallArguments arguments) const;

  /// Whether `node` only checks sizes or values, and computes nothing.
  static bool isCheck(const Node &node);
  /// Whether an argument of this name says how to compute, and not what.
  static bool isHint(llvm::StringRef argument);

private:
  const Value *findAdapter(const Node &node) const;
  static const Op *findFunction(const Node &node);

  Interpreter &interpreter;
  const Scope &library;
};

} // namespace trainc::frontend::pt2
