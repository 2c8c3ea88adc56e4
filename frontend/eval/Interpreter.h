// Runs a model's program while it is compiled. Whatever it does to tensors becomes the graph.
#pragma once

#include "frontend/Frontend.h"
#include "frontend/eval/Objects.h"
#include "frontend/eval/Sources.h"
#include "frontend/ops/Graph.h"

#include "llvm/Support/SaveAndRestore.h"

namespace trainc::frontend {

class Interpreter {
public:
  Interpreter(const ImportOptions &options, llvm::SourceMgr &sources, mlir::MLIRContext &context);

  /// Throws `Error`. Model.cpp.
  mlir::OwningOpRef<mlir::ModuleOp> run(const std::string &path);
  /// As `run`, where every file sees `names`, and may import the built-in families' files.
  mlir::OwningOpRef<mlir::ModuleOp> runFamily(const std::string &path,
                                              std::map<llvm::StringRef, Value> names);

  /// Reports what `run` threw, with what the calls that it interrupted can add. Report.cpp.
  void report(Error error);
  void reportWarnings();

  // What builtins need: Calls.cpp and Operators.cpp.
  Value call(const Value &callee, CallArguments arguments);
  Value applyBinary(ast::BinaryOperator op, const Value &left, const Value &right);
  /// Calls `visit` on each item until it returns false.
  void forEach(const Value &iterable, llvm::function_ref<bool(const Value &)> visit);
  Values itemsOf(const Value &iterable);
  /// The graph, set to build at the user's current line.
  Graph &graphHere();

  // What importers need: Interpreter.cpp and Model.cpp.
  /// Builds all that follows at `location`.
  void graphAt(mlir::Location location);
  /// The names of library/aten.tc.
  const Scope &runAtenLibrary();
  /// As `call`, but more calls may follow an error.
  Value callFromImporter(const Value &callee, CallArguments arguments);
  Tensor checkLoss(const Value &result);

  const ImportOptions &options;
  Heap heap;
  Sources sources;

private:
  enum class Flow : uint8_t { Next, Break, Continue, Return };

  /// A call in progress, or a file being run. An error leaves the frames as they are.
  struct Frame {
    Scope *scope;
    /// The user's line that led here.
    llvm::SMLoc callSite;
    /// Null for a file.
    const Function *function = nullptr;
    /// The innermost module that is running.
    Instance *module = nullptr;
    Value result = None();
  };

  // Interpreter.cpp.
  Scope &scope() { return *frames.back().scope; }
  /// Blames what follows on `location`, unless library code is running.
  void locate(llvm::SMLoc location);
  /// Counts a step, and bounds the evaluator's own recursion.
  [[nodiscard]] llvm::SaveAndRestore<unsigned> descend();
  void defineBuiltins();
  Scope &runFile(SourceFile &file);
  Scope &importFile(llvm::StringRef name);
  Value lookUp(llvm::StringRef name);
  [[noreturn]] void failUnknownName(llvm::StringRef name);

  // Statements.cpp.
  Flow execute(const ast::Block &block);
  Flow execute(const ast::Evaluate &statement);
  Flow execute(const ast::Assign &statement);
  Flow execute(const ast::AugmentedAssign &statement);
  Flow execute(const ast::If &statement);
  Flow execute(const ast::For &statement);
  Flow execute(const ast::While &statement);
  Flow execute(const ast::Define &statement);
  Flow execute(const ast::Return &statement);
  Flow execute(const ast::Break &) { return Flow::Break; }
  Flow execute(const ast::Continue &) { return Flow::Continue; }
  Flow execute(const ast::Pass &) { return Flow::Next; }
  Flow execute(const ast::Assert &statement);
  Flow execute(const ast::Raise &statement);
  Flow execute(const ast::Import &statement);
  Flow execute(const ast::ImportFrom &statement);
  Flow finishLoop(Flow last, const ast::Block &otherwise);
  void assign(const ast::Expression &target, const Value &value);
  void unpack(const ast::Sequence &targets, const Value &value);

  // Expressions.cpp. Each node is evaluated with its location.
  Value evaluate(const ast::Expression &expression);
  Value evaluate(const ast::Literal &node, llvm::SMLoc location);
  Value evaluate(const ast::FormattedString &node, llvm::SMLoc location);
  Value evaluate(const ast::Name &node, llvm::SMLoc location);
  Value evaluate(const ast::Unary &node, llvm::SMLoc location);
  Value evaluate(const ast::Binary &node, llvm::SMLoc location);
  Value evaluate(const ast::Logical &node, llvm::SMLoc location);
  Value evaluate(const ast::Comparison &node, llvm::SMLoc location);
  Value evaluate(const ast::Conditional &node, llvm::SMLoc location);
  Value evaluate(const ast::Lambda &node, llvm::SMLoc location);
  Value evaluate(const ast::Starred &node, llvm::SMLoc location);
  Value evaluate(const ast::Call &node, llvm::SMLoc location);
  Value evaluate(const ast::Attribute &node, llvm::SMLoc location);
  Value evaluate(const ast::Subscript &node, llvm::SMLoc location);
  Value evaluate(const ast::Slice &node, llvm::SMLoc location);
  Value evaluate(const ast::Sequence &node, llvm::SMLoc location);
  Value evaluate(const ast::Dictionary &node, llvm::SMLoc location);
  Value evaluate(const ast::Comprehension &node, llvm::SMLoc location);
  bool test(const ast::Expression &condition);
  /// Evaluates each, and spreads the starred ones.
  Values evaluateAll(const ast::Expressions &expressions);
  const Dictionary &evaluateMapping(const ast::Expression &expression);
  void runClauses(llvm::ArrayRef<ast::Comprehension::Clause> clauses, const Value &iterable,
                  llvm::function_ref<void()> emit);

  // Calls.cpp.
  Function *makeFunction(const ast::Function &syntax);
  Value callFunction(const Function &function, const CallArguments &arguments);
  Value callNative(const NativeFunction &function, CallArguments arguments);
  Value asOpArgument(const Value &value);
  Value callOp(llvm::StringRef name, Values arguments);
  const Value &forwardOf(const Instance &instance);

  // Operators.cpp and Access.cpp.
  Value applyUnary(ast::UnaryOperator op, const Value &operand);
  bool contains(const Value &container, const Value &item);
  Value getAttribute(const Value &object, llvm::StringRef name);
  Value getTensorAttribute(Tensor tensor, llvm::StringRef name);
  void setAttribute(const Value &object, llvm::StringRef name, const Value &value);
  Value getItem(const Value &object, const Value &index);
  void setItem(const Value &object, const Value &index, const Value &value);

  // Model.cpp.
  void nameMembers(Instance &model);
  Tensor declareInput(const ast::Parameter &input);

  // Report.cpp.
  std::string variableHolding(const Value &value, const Scope &scope) const;
  void explainFeatureMismatch(Error &error, const Frame &user, Instance &layer);
  void explainOperands(Error &error, const Frame &user, mlir::Location location);
  void explainCalls(Error &error);

  Graph graph;
  /// Empty unless a family is run.
  std::map<llvm::StringRef, Value> familyNames;
  Scope *builtins = nullptr;
  std::vector<Frame> frames;
  /// What is being evaluated, in the user's files.
  llvm::SMLoc here;
  /// The `return` that ran last, in the user's files.
  llvm::SMLoc lastReturn;
  /// Where an importer is, in a file that is no program.
  std::optional<mlir::Location> importerLocation;
  unsigned depth = 0;
  /// The values that `-D` gives to the targets of the main file's top-level assignments.
  llvm::DenseMap<const ast::Expression *, Value> overrides;
};

} // namespace trainc::frontend
