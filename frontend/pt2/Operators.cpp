#include "frontend/pt2/Operators.h"

#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;

namespace trainc::frontend::pt2 {

static bool isAmong(StringRef name, StringRef names) {
  return llvm::is_contained(llvm::split(names, ' '), name);
}

/// `view_copy` is `view`, and `special_erf` is `erf`.
static llvm::SmallVector<StringRef, 2> namesOf(const Node &node) {
  StringRef plain = node.op;
  plain.consume_front("special_");
  if (!plain.starts_with("index_"))
    plain.consume_back("_copy");
  return {node.op, plain};
}

const Value *Operators::findAdapter(const Node &node) const {
  if (node.op.empty()) {
    auto [space, name] = StringRef(node.target).rsplit('.');
    return isAmong(space, "_operator math torch") ? library.findOwn("python_" + name.str())
                                                  : nullptr;
  }
  for (StringRef name : namesOf(node))
    for (const std::string &ending : {"_" + node.overload, std::string()})
      if (const Value *adapter = library.findOwn("aten_" + name.str() + ending))
        return adapter;
  return nullptr;
}

const Op *Operators::findFunction(const Node &node) {
  for (StringRef name : namesOf(node))
    for (Form form : {Form::Method, Form::Function})
      if (const Op *function = OpTable::get().find(form, name))
        return function;
  return nullptr;
}

StringRef Operators::whyUnsupported(const Node &node) {
  if (isAmong(node.op, "nonzero masked_select _unique2 unique_dim unique_consecutive bincount"))
    return "its shape depends on the data";
  if (isAmong(node.op, "item _local_scalar_dense"))
    return "a tensor has no value while the model is compiled";
  if (isAmong(node.target, "higher_order.cond higher_order.while_loop"))
    return "the program cannot branch on data; use torch.where";
  return "";
}

Value Operators::call(const Node &node, CallArguments arguments) const {
  static constexpr std::array<StringRef, 3> reductions{"none", "mean", "sum"};
  for (auto &[name, value] : arguments.keywords) {
    auto code = static_cast<size_t>(value.asInteger().value_or(-1));
    if (name == "reduction" && code < reductions.size())
      value = reductions[code];
  }
  if (node.op.empty())
    arguments = {Values(llvm::make_second_range(arguments.keywords).begin(),
                        llvm::make_second_range(arguments.keywords).end()),
                 {}};
  if (const Value *adapter = findAdapter(node))
    return interpreter.callFromImporter(*adapter, std::move(arguments));
  return findFunction(node)->emit(interpreter.graphHere().emitter(), std::move(arguments));
}

bool Operators::isView(const Node &node, const ExportedProgram &program) {
  const Argument *input = node.find("input");
  if (!input || node.isInPlace || !program.types.contains(input->name))
    return false;
  if (node.op == "reshape" || node.op == "flatten")
    return program.typeOf(input->name).isContiguous;
  return isAmong(node.op, "alias chunk detach diagonal expand movedim narrow permute select slice "
                          "split split_with_sizes squeeze t transpose unbind unflatten unfold "
                          "unsqueeze view view_as");
}

Value Operators::restore(const Node &node, const Value &updated, CallArguments arguments) const {
  const Value *inverse = library.findOwn("restore_" + node.op);
  if (!inverse)
    fail("its result is changed in place, which is not supported");
  arguments.positional.push_back(updated);
  return interpreter.callFromImporter(*inverse, std::move(arguments));
}

bool Operators::isCheck(const Node &node) {
  StringRef op = node.op;
  return op.starts_with("_assert") || op.starts_with("sym_constrain_range") || op == "_print" ||
         StringRef(node.target).starts_with("profiler.");
}

bool Operators::isHint(StringRef argument) {
  return isAmong(argument,
                 "copy cudnn_enable cudnn_enabled device generator half_to_float implicit "
                 "layout memory_format non_blocking pin_memory sparse sparse_grad");
}

} // namespace trainc::frontend::pt2
