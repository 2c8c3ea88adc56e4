#include "frontend/ops/Table.h"

#include "llvm/ADT/StringExtras.h"

#include <array>

using llvm::StringRef;

namespace trainc::frontend {
namespace {

struct Refusal {
  StringRef names;
  StringRef reason;
};

constexpr std::array<Refusal, 8> refusals = {{
    {"nonzero argwhere masked_select unique unique_consecutive bincount",
     "its shape would depend on the data; use 'where' or 'masked_fill'"},
    {"complex polar view_as_complex view_as_real fft", "there are no complex numbers"},
    {"empty empty_like new_empty", "tensors are never filled in place; use 'zeros'"},
    {"item tolist numpy", "a tensor has no value while the model is compiled"},
    {"half bfloat16 double short byte char",
     "tensors are f32, i32, i64 or bool, and the options set the precision"},
    {"cuda cpu", "the option --target places the model"},
    {"Parameter", "write param(shape, init)"},
    {"ModuleList Sequential", "a list of modules is a member as it is; call them in a loop"},
}};

/// NumPy's names for some arguments, which PyTorch takes too.
constexpr std::array<std::pair<StringRef, StringRef>, 2> keywordAliases = {
    {{"axis", "dim"}, {"keepdims", "keepdim"}}};

/// Checks the arguments that many functions have, and of which one value only makes sense.
void checkCommonArguments(const Arguments &args) {
  if (args.has("inplace") && args.flag("inplace"))
    fail("tensors are never changed in place; drop 'inplace' and use the result");
  if (args.has("device") && !args["device"].is<Device>())
    fail("a model cannot choose a device; the option --target places it");
  if (args.has("requires_grad") && args.flag("requires_grad"))
    fail("only a parameter is trained; write param(shape, init)");
  for (StringRef name : {"size_average", "reduce"})
    if (args.has(name))
      fail("'{0}' is deprecated and not supported; use 'reduction'", name);
}

} // namespace

Value Op::emit(Emitter &b, CallArguments arguments) const {
  for (auto &[name, value] : arguments.keywords)
    for (auto [alias, meaning] : keywordAliases)
      if (name == alias && signature.find(meaning))
        name = meaning;
  Arguments args(b.heap, signature, arguments);
  checkCommonArguments(args);
  Value result = function(b, args);
  b.checkLimits();
  return result;
}

Tensor Emitter::call(StringRef function, Operands arguments) {
  return *OpTable::get().find(Form::Function, function)->emit(*this, {arguments, {}}).as<Tensor>();
}

OpTable::OpTable() {
  for (auto addFamily :
       {addActivations, addArithmetic, addAttention, addConversions, addConvolution, addCreation,
        addEinsum, addIndexing, addJoins, addLayers, addLosses, addMath, addOrdering, addPooling,
        addProducts, addReductions, addSubscript, addViews})
    addFamily(*this);
}

const OpTable &OpTable::get() {
  static const OpTable table;
  return table;
}

void OpTable::add(Form form, StringRef signature, OpFunction function) {
  if (form == Form::Both) {
    add(Form::Function, signature, function);
    add(Form::Method, signature, function);
    return;
  }
  for (const Signature &parsed : Signature::parse(signature)) {
    [[maybe_unused]] bool isNew = ops.try_emplace({form, parsed.name}, parsed, function).second;
    assert(isNew && "a name is in the table twice");
  }
}

const Op *OpTable::find(Form form, StringRef name) const {
  auto found = ops.find({form, name});
  return found == ops.end() ? nullptr : &found->second;
}

std::vector<StringRef> OpTable::names(Form form) const {
  std::vector<StringRef> result;
  for (auto [entryForm, name] : llvm::make_first_range(ops))
    if (entryForm == form && !name.starts_with("_"))
      result.push_back(name);
  return result;
}

std::optional<std::string> OpTable::refusal(StringRef name) {
  for (const Refusal &refusal : refusals)
    if (llvm::is_contained(llvm::split(refusal.names, ' '), name))
      return llvm::formatv("'{0}' is not supported: {1}", name, refusal.reason);
  if (name.ends_with("_") && get().find(Form::Method, name.drop_back()))
    return llvm::formatv("tensors are never changed in place; use the result of '{0}'",
                         name.drop_back());
  return std::nullopt;
}

} // namespace trainc::frontend
