#include "frontend/pt2/Evaluator.h"

#include "dialects/nn/Places.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"

using llvm::StringRef;

namespace trainc::frontend::pt2 {
namespace {

constexpr StringRef counterName = "num_batches_tracked";

/// Stands for a value that could not be computed. It matters only if the loss needs it.
struct Failure : Object {
  explicit Failure(llvm::SetVector<size_t> causes) : causes(std::move(causes)) {}
  std::string describe() const override { return "a value that is not supported"; }

  /// Positions in the list of problems.
  llvm::SetVector<size_t> causes;
};

} // namespace

Evaluator::Evaluator(Interpreter &interpreter, const runtime::ExportArchive &archive,
                     const ExportedProgram &program, int64_t batch, Resizer *resizer)
    : interpreter(interpreter), archive(archive), program(program), batch(batch), resizer(resizer),
      operators(interpreter), graph(interpreter.graphHere()), b(graph.emitter()) {}

void Evaluator::enter(const llvm::Twine &part, StringRef module) {
  std::string words = interpreter.options.path;
  if (!part.isTriviallyEmpty())
    words += ": " + part.str();
  if (!module.empty())
    words += " of '" + module.str() + "'";
  interpreter.graphAt(nn::inModule(module, nn::namedPlace(*b.getContext(), words)));
}

Value Evaluator::recordFailure(StringRef what, StringRef module, StringRef reason) {
  problems.push_back({what.str(), module.str(), reason.str()});
  llvm::SetVector<size_t> causes;
  causes.insert(problems.size() - 1);
  return b.heap.make<Failure>(std::move(causes));
}

Evaluator::Variable &Evaluator::variable(StringRef name) {
  auto found = variables.find(synonyms.contains(name) ? synonyms.lookup(name) : name);
  if (found == variables.end())
    fail("it uses '{0}', which no earlier node gives", name);
  return found->second;
}

Value Evaluator::read(StringRef name) {
  Variable &own = variable(name);
  if (own.view) {
    StringRef input = own.view->find("input")->name;
    read(input);
    if (variable(input).time > own.time)
      bindResults(*own.view, evaluate(*own.view));
  }
  return own.value;
}

void Evaluator::write(const Node &writer, StringRef name, const Value &value) {
  Variable &own = variable(name);
  // A batch norm counts for itself.
  if (own.path.ends_with(counterName))
    return;
  if (!own.path.empty()) {
    recordFailure(writer.target, writer.module,
                  "it changes '" + own.path.str() + "', and only a batch norm may change a buffer");
    fatalProblems.insert(problems.size() - 1);
  }
  own.value = value;
  if (const Node *view = own.view; view && !view->results.empty()) {
    llvm::SetVector<size_t> causes;
    Value updated = evaluate(view->results.front(), causes);
    Value whole = !causes.empty()
                      ? b.heap.make<Failure>(causes)
                      : attempt(*view, [&](CallArguments arguments) {
                          return operators.restore(*view, updated, std::move(arguments));
                        });
    write(writer, view->find("input")->name, whole);
  }
  own.time = ++clock;
}

Value Evaluator::evaluate(const Argument &argument, llvm::SetVector<size_t> &causes) {
  if (argument.items) {
    Values items;
    for (const Argument &item : *argument.items)
      items.push_back(evaluate(item, causes));
    return b.heap.list(std::move(items));
  }
  if (const auto *text = std::get_if<std::string>(&argument.constant))
    return StringRef(*text);
  Value value = argument.name.empty() ? std::get<Value>(argument.constant) : read(argument.name);
  if (const auto *failure = value.as<Failure>())
    causes.insert_range(failure->causes);
  return value;
}

Value Evaluator::attempt(const Node &node, llvm::function_ref<Value(CallArguments)> compute) {
  CallArguments arguments;
  llvm::SetVector<size_t> causes;
  auto addCause = [&](StringRef reason) {
    recordFailure(node.target, node.module, reason);
    causes.insert(problems.size() - 1);
  };
  for (const auto &[name, argument] : node.arguments)
    if (!Operators::isHint(name))
      arguments.keywords.emplace_back(name, evaluate(argument, causes));
  auto odd = llvm::find_if(node.arguments, [](const auto &argument) {
    return !argument.second.unsupported.empty() && !Operators::isHint(argument.first);
  });
  if (!operators.supports(node))
    addCause(Operators::whyUnsupported(node));
  else if (odd != node.arguments.end())
    addCause("it takes " + odd->second.unsupported);

  if (causes.empty()) {
    try {
      return compute(std::move(arguments));
    } catch (const Error &error) {
      if (resizer)
        throw;
      addCause(error.message);
    }
  }
  return b.heap.make<Failure>(std::move(causes));
}

/// PyTorch counts in a node of its own, in the buffer beside the running mean.
void Evaluator::addBatchCounter(const Node &node, CallArguments &arguments) {
  const Argument *mean = node.find("running_mean");
  if (!mean || mean->name.empty() || !StringRef(node.op).contains("batch_norm"))
    return;
  StringRef path = variable(mean->name).path;
  if (path.consume_back("running_mean"))
    if (Tensor counter = state.lookup((path + counterName).str()))
      arguments.keywords.emplace_back(counterName, counter);
}

Value Evaluator::evaluate(const Node &node) {
  return attempt(node, [&](CallArguments arguments) {
    Value input = arguments.keywords.empty() ? Value() : arguments.keywords.front().second;
    addBatchCounter(node, arguments);
    if (resizer)
      resizer->adapt(node, b.heap, arguments);
    Value result = operators.call(node, std::move(arguments));
    if (node.isInPlace && input.is<Tensor>() && result.is<Tensor>())
      result = b.castTo(*result.as<Tensor>(), dtypeOf(*input.as<Tensor>()));
    return result;
  });
}

void Evaluator::checkResult(const Node &node, StringRef name, Tensor tensor) {
  knownShapes[name] = Shape(shapeOf(tensor));
  if (resizer)
    return resizer->follow(&node, name, tensor);
  const TensorType &type = program.typeOf(name);
  auto fits = [](const Size &size, int64_t actual) {
    return !size.symbol.empty() || size.value == actual;
  };
  if (!std::ranges::equal(type.sizes, shapeOf(tensor), fits))
    fail("{0} gives the shape {1} here, but gave {2} when it was exported", node.target,
         shapeText(tensor),
         formatShape(llvm::map_to_vector(type.sizes, std::mem_fn(&Size::value))));
}

void Evaluator::bind(const Node &node, const Argument &result, const Value &value) {
  if (result.items) {
    const auto *sequence = value.as<Sequence>();
    if (!value.is<Failure>() && (!sequence || sequence->items.size() != result.items->size()))
      fail("{0} gives {1} here, but gave {2} when it was exported", node.target, describe(value),
           countOf(std::ssize(*result.items), "value"));
    for (auto [index, item] : llvm::enumerate(*result.items))
      bind(node, item, sequence ? sequence->items[index] : value);
    return;
  }
  if (result.name.empty())
    return;
  Value own = value;
  // Such as the indices of a max pool, which the backward pass does not need.
  if (value.is<None>())
    own = recordFailure(node.target, node.module, "only its first result can be used");
  if (const auto *tensor = value.as<Tensor>()) {
    checkResult(node, result.name, *tensor);
    own = b.castTo(*tensor, program.typeOf(result.name).dtype.value_or(dtypeOf(*tensor)));
  }
  variables[result.name] = {own, Operators::isView(node, program) ? &node : nullptr, ++clock};
}

void Evaluator::bindResults(const Node &node, const Value &result) {
  bind(node, node.results.size() == 1 ? node.results.front() : Argument{.items = node.results},
       result);
}

void Evaluator::runNode(const Node &node) {
  if (Operators::isCheck(node))
    return;
  enter("node '" + node.name() + "'", node.module);
  if (variables.contains(node.name()) || synonyms.contains(node.name()))
    fail("an earlier node has that name");
  Value result = evaluate(node);
  if (node.results.empty()) {
    if (const auto *failure = result.as<Failure>())
      fatalProblems.insert_range(failure->causes);
    return;
  }
  if (!node.isInPlace || node.arguments.empty())
    return bindResults(node, result);

  StringRef target = node.arguments.front().second.name;
  if (const auto *tensor = result.as<Tensor>())
    checkResult(node, node.name(), *tensor);
  write(node, target, result);
  synonyms[node.name()] = synonyms.contains(target) ? synonyms.lookup(target) : target;
}

void Evaluator::checkMutations() {
  for (const auto &[path, name] : program.mutations) {
    if (StringRef(path).ends_with(counterName) || read(name).isSameAs(state.lookup(path)))
      continue;
    recordFailure("the change to '" + path + "'", "", "only a batch norm may change a buffer");
    fatalProblems.insert(problems.size() - 1);
  }
}

Value Evaluator::findLoss() {
  auto isLoss = [&](const std::string &name) {
    const TensorType &type = program.typeOf(name);
    return type.dtype == DType::F32 &&
           llvm::all_of(type.sizes, [](const Size &size) { return size.value == 1; });
  };
  auto loss = llvm::find_if(program.outputs, isLoss);
  if (loss != program.outputs.end())
    return read(*loss);
  std::string given = "no tensor";
  if (!program.outputs.empty())
    given = "a tensor of shape " +
            formatShape(llvm::map_to_vector(program.typeOf(program.outputs.front()).sizes,
                                            std::mem_fn(&Size::value)));
  fail("the model must return its loss, a scalar, but returns {0}; export a module whose forward "
       "takes the labels too, and computes the loss",
       given);
}

void Evaluator::reportFailures() const {
  constexpr size_t mostModules = 4;
  using Kind = std::pair<StringRef, StringRef>;
  llvm::MapVector<Kind, llvm::SetVector<StringRef>> modulesByKind;
  for (auto [index, problem] : llvm::enumerate(problems))
    if (fatalProblems.contains(index))
      modulesByKind[{problem.what, problem.reason}].insert(problem.module);

  std::string lines;
  for (const auto &[kind, modules] : modulesByKind) {
    auto names = llvm::map_range(modules.getArrayRef().take_front(mostModules), [](StringRef path) {
      return path.empty() ? "the model's own forward" : "'" + path.str() + "'";
    });
    lines += llvm::formatv("\n  {0}, in {1}", kind.first, llvm::join(names, ", "));
    if (modules.size() > mostModules)
      lines += llvm::formatv(" and {0} more", modules.size() - mostModules);
    if (!kind.second.empty())
      lines += ": " + kind.second.str();
  }
  fail("the model needs {0} that trainc does not support:{1}",
       countOf(std::ssize(modulesByKind), "operation"), lines);
}

mlir::OwningOpRef<mlir::ModuleOp> Evaluator::run() {
  try {
    addInputs();
    for (const Node &node : program.nodes) {
      runNode(node);
      ++finishedNodes;
    }
    enter({});
    checkMutations();
    Value loss = findLoss();
    if (const auto *failure = loss.as<Failure>())
      fatalProblems.insert_range(failure->causes);
    if (!fatalProblems.empty())
      reportFailures();

    for (const auto &[path, className] : program.modules)
      graph.nameModule(path, className);
    StringRef name = program.className;
    return graph.finish(name.empty() ? llvm::sys::path::stem(interpreter.options.path) : name,
                        b.getLoc(), interpreter.checkLoss(loss));
  } catch (Error &error) {
    error.graphLocation = error.graphLocation.value_or(b.getLoc());
    throw;
  }
}

} // namespace trainc::frontend::pt2
