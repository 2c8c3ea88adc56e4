#include "frontend/eval/Modules.h"

#include "frontend/eval/Builtins.h"
#include "frontend/eval/Interpreter.h"
#include "frontend/eval/Python.h"

#include <cmath>

using llvm::StringRef;

namespace trainc::frontend {
namespace {

/// The names that a module's body bound, in the order of Python's `locals()`: first those that no
/// inner function reads, as they appear, and then the others alphabetically. The order decides
/// which path names a tied parameter.
std::vector<StringRef> boundNames(const Instance &instance) {
  const ast::Function &syntax = instance.type.syntax;
  std::vector<StringRef> names;
  std::vector<StringRef> captured;
  for (auto [index, name] : llvm::enumerate(syntax.variables.bound)) {
    bool isArgument = index < syntax.parameters.size();
    (!isArgument && syntax.variables.captured.contains(name) ? captured : names).push_back(name);
  }
  llvm::sort(captured);
  llvm::append_range(names, captured);
  return names;
}

class MemberWalk {
public:
  MemberWalk(Graph &graph, Heap &heap) : graph(graph), heap(heap) {}

  /// A module's own parameters come before those of its modules.
  void visit(const Instance &instance, const std::string &prefix, unsigned depth) {
    enterContainer(heap, depth);
    std::vector<std::pair<std::string, Instance *>> children;
    for (StringRef name : boundNames(instance)) {
      heap.spend(instance.arguments.size() + 1);
      const Value *value = instance.body.findOwn(name);
      if (!value || wasPassedIn(instance, *value))
        continue;
      std::string path = prefix + name.str();
      if (const auto *tensor = value->as<Tensor>(); tensor && graph.findParameter(*tensor))
        add(path, *value);
      else if (auto *child = value->as<Instance>())
        children.emplace_back(path, child);
      else if (const auto *list = value->as<Sequence>(); list && list->isList)
        appendList(*list, path, children);
    }
    for (const auto &[path, child] : children) {
      add(path, child);
      visit(*child, path + ".", depth + 1);
    }
  }

  std::vector<Member> members;

private:
  static bool wasPassedIn(const Instance &instance, const Value &value) {
    return llvm::any_of(instance.arguments,
                        [&](const Value &argument) { return argument.isSameAs(value); });
  }

  void appendList(const Sequence &list, const std::string &path,
                  std::vector<std::pair<std::string, Instance *>> &children) {
    heap.spend(list.items.size());
    for (auto [index, item] : llvm::enumerate(list.items))
      if (auto *child = item.as<Instance>())
        children.emplace_back(path + "." + std::to_string(index), child);
  }

  void add(const std::string &path, const Value &value) {
    heap.spend(path.size());
    members.push_back({path, value});
  }

  Graph &graph;
  Heap &heap;
};

double finiteArgument(const Arguments &args, StringRef name) {
  if (!(std::abs(args.number(name)) <= std::numeric_limits<float>::max()))
    args.reject(name, "finite in f32");
  return args.number(name);
}

Value normal(Interpreter &in, const Arguments &args) {
  if (args.number("std") < 0)
    args.reject("std", "at least 0");
  return in.heap.make<Initializer>(nn::Distribution::Normal,
                                   std::array{0.0, finiteArgument(args, "std")});
}

Value uniform(Interpreter &in, const Arguments &args) {
  if (args.number("low") > args.number("high"))
    args.reject("low", "at most 'high'");
  return in.heap.make<Initializer>(
      nn::Distribution::Uniform,
      std::array{finiteArgument(args, "low"), finiteArgument(args, "high")});
}

Value constant(Interpreter &in, const Arguments &args) {
  return in.heap.make<Initializer>(nn::Distribution::Constant, finiteArgument(args, "value"));
}

template <bool isBuffer>
Value param(Interpreter &in, const Arguments &args) {
  Shape shape = shapeArgument(args, "shape");
  if (llvm::is_contained(shape, 0))
    fail("a parameter needs at least one element, but has shape {0}", formatShape(shape));
  const auto *init = args["init"].as<Initializer>();
  if (!init)
    fail("'init' must be normal(std), uniform(low, high) or constant(value), but is {0}",
         describe(args["init"]));
  Graph::Parameter parameter{init->distribution, init->arguments, std::nullopt, {}};
  if (args.has("zero_row")) {
    parameter.zeroRow = args.integer("zero_row");
    if (shape.size() != 2 || parameter.zeroRow < 0 || parameter.zeroRow >= shape.front())
      args.reject("zero_row", "a row of a matrix");
  }
  parameter.isBuffer = isBuffer;
  DType type = isBuffer ? dtypeArgument(args, DType::F32) : DType::F32;
  if (type == DType::Bool ||
      (type != DType::F32 && init->distribution != nn::Distribution::Constant))
    args.reject("dtype", "float32, or an integer type with a constant 'init'");
  return in.graphHere().addParameter(shape, std::move(parameter), type);
}

template <bool named>
Value parameters(Interpreter &in, const Arguments &args) {
  Values result;
  llvm::DenseSet<Tensor> seen;
  for (const Member &member : membersOf(*args["self"].as<Instance>(), in.graphHere(), in.heap))
    if (const auto *tensor = member.value.as<Tensor>();
        tensor && !in.graphHere().findParameter(*tensor)->isBuffer && seen.insert(*tensor).second)
      result.push_back(named ? in.heap.tuple({in.heap.string(member.path), *tensor}) : *tensor);
  return in.heap.list(std::move(result));
}

} // namespace

std::vector<Member> membersOf(const Instance &root, Graph &graph, Heap &heap) {
  MemberWalk walk(graph, heap);
  walk.visit(root, "", 0);
  return std::move(walk.members);
}

void addModuleBuiltins(BuiltinTable &table) {
  table.add("param(shape, init, *, zero_row=None)", param<false>);
  table.add("buffer(shape, init, *, dtype=None)", param<true>);
  table.add("normal(std)", normal);
  table.add("uniform(low, high)", uniform);
  table.add("constant(value)", constant);
  table.add(Receiver::Module, "parameters(self)", parameters<false>);
  table.add(Receiver::Module, "named_parameters(self)", parameters<true>);
}

} // namespace trainc::frontend
