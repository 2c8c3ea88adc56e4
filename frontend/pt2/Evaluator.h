// Runs an exported program's nodes, which builds the graph.
#pragma once

#include "frontend/pt2/Operators.h"
#include "frontend/pt2/Resizer.h"
#include "runtime/files/ExportArchive.h"

namespace trainc::frontend::pt2 {

class Evaluator {
public:
  /// With a `resizer`, the first node that fails ends the run. Otherwise all that the loss needs
  /// are reported together.
  Evaluator(Interpreter &interpreter, const runtime::ExportArchive &archive,
            const ExportedProgram &program, int64_t batch, Resizer *resizer = nullptr);

  /// Throws `Error`.
  mlir::OwningOpRef<mlir::ModuleOp> run();

  const Shapes &shapes() const { return knownShapes; }
  /// How many nodes have run.
  size_t progress() const { return finishedNodes; }

private:
  /// PyTorch's tensors may change in place, and share memory with their views. Here a change gives
  /// the variable a new value, and is carried to the tensor that it is a view of.
  struct Variable {
    Value value;
    /// The node that made it as a view, if any.
    const Node *view = nullptr;
    /// When it last got a value. A view that is older than its input is made again.
    int64_t time = 0;
    /// For a parameter or a buffer: its name in the state dict.
    llvm::StringRef path = {};
  };

  // Inputs.cpp.
  void addInputs();
  Tensor addData(const Input &input);
  Tensor addParameter(const Input &input);
  Tensor addBuffer(const Input &input);
  Value addConstant(const Input &input);
  const runtime::ArchivedTensor &findTensor(const Input &input) const;
  DType dtypeOfValue(llvm::StringRef name) const;

  // Evaluator.cpp.
  void enter(const llvm::Twine &part, llvm::StringRef module = {});
  void runNode(const Node &node);
  /// Gives a `Failure` where `compute` throws, or where one is among the arguments of `node`.
  Value attempt(const Node &node, llvm::function_ref<Value(CallArguments)> compute);
  Value evaluate(const Node &node);
  Value evaluate(const Argument &argument, llvm::SetVector<size_t> &causes);
  void addBatchCounter(const Node &node, CallArguments &arguments);
  void bindResults(const Node &node, const Value &result);
  void bind(const Node &node, const Argument &result, const Value &value);
  void checkResult(const Node &node, llvm::StringRef name, Tensor tensor);
  Variable &variable(llvm::StringRef name);
  Value read(llvm::StringRef name);
  void write(const Node &writer, llvm::StringRef name, const Value &value);
  Value recordFailure(llvm::StringRef what, llvm::StringRef module, llvm::StringRef reason);
  void checkMutations();
  Value findLoss();
  [[noreturn]] void reportFailures() const;

  Interpreter &interpreter;
  const runtime::ExportArchive &archive;
  const ExportedProgram &program;
  int64_t batch;
  Resizer *resizer;
  Operators operators;
  Graph &graph;
  Emitter &b;

  llvm::StringMap<Variable> variables;
  /// The result of a node that works in place is another name for its input.
  llvm::StringMap<llvm::StringRef> synonyms;
  /// The values of the parameters and the buffers, by path.
  llvm::StringMap<Tensor> state;
  /// The parameters that lie in each storage, for finding those that are tied.
  llvm::StringMap<std::vector<std::pair<const runtime::ArchivedTensor *, Tensor>>> storages;
  int64_t clock = 0;
  Shapes knownShapes;
  size_t finishedNodes = 0;

  struct Problem {
    std::string what, module, reason;
  };
  std::vector<Problem> problems;
  /// Those of `problems` that the loss or the state depends on.
  llvm::SetVector<size_t> fatalProblems;
};

} // namespace trainc::frontend::pt2
