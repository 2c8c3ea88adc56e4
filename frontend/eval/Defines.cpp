#include "frontend/eval/Defines.h"

#include "frontend/eval/Python.h"
#include "frontend/syntax/Parser.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"

using llvm::StringRef;

namespace trainc::frontend {
namespace {

/// A name that a top-level assignment binds.
struct Constant {
  StringRef name;
  const ast::Expression *target;
  /// Null where the name is one of several that a value is unpacked into.
  const ast::Expression *value;
};

void collectConstants(const ast::Expression *target, const ast::Expression *value,
                      std::vector<Constant> &constants) {
  if (const auto *name = target->as<ast::Name>())
    constants.push_back({name->name, target, value});
  else if (const auto *sequence = target->as<ast::Sequence>())
    for (const ast::Expression *element : sequence->elements)
      collectConstants(element, nullptr, constants);
}

/// The value of a literal, which may be signed, or of a list or tuple of literals.
std::optional<Value> literalValue(const ast::Expression &expression, Heap &heap) {
  if (const auto *literal = expression.as<ast::Literal>()) {
    Value value = valueOf(*literal);
    return value.is<StringRef>() ? heap.string(*value.as<StringRef>()) : value;
  }
  if (const auto *name = expression.as<ast::Name>())
    return llvm::StringSwitch<std::optional<Value>>(name->name)
        .Case("true", true)
        .Case("false", false)
        .Case("inf", std::numeric_limits<double>::infinity())
        .Default(std::nullopt);
  if (const auto *unary = expression.as<ast::Unary>()) {
    std::optional<Value> operand = literalValue(*unary->operand, heap);
    if (!operand || !operand->asNumber() || unary->op > ast::UnaryOperator::Minus)
      return std::nullopt;
    return applyArithmetic(heap, ast::BinaryOperator::Multiply, *operand,
                           unary->op == ast::UnaryOperator::Minus ? -1 : 1);
  }
  const auto *sequence = expression.as<ast::Sequence>();
  if (!sequence)
    return std::nullopt;
  Values items;
  for (const ast::Expression *element : sequence->elements) {
    std::optional<Value> item = literalValue(*element, heap);
    if (!item)
      return std::nullopt;
    items.push_back(*item);
  }
  return heap.sequence(sequence->isList, std::move(items));
}

std::optional<Value> parseLiteral(StringRef text, Heap &heap) {
  ast::Arena arena;
  try {
    return literalValue(*Parser::parseLoneExpression(text, arena), heap);
  } catch (const Error &) {
    // Text that is no Python is a bare string.
    return std::nullopt;
  }
}

/// Text that is no literal is a string. It cannot replace a number, a bool or a list, where it
/// would be a slip: `-D bias=no` must not count as true.
Value defineValue(const Constant &constant, StringRef text, Heap &heap) {
  if (std::optional<Value> literal = parseLiteral(text, heap))
    return *literal;
  std::optional<Value> old = constant.value ? literalValue(*constant.value, heap) : std::nullopt;
  if (old && !old->is<StringRef>() && !old->is<None>())
    failAt(constant.target->location,
           "-D {0}={1}: '{0}' is {2} here, but the new value is no number, bool or list",
           constant.name, text, describe(*old));
  return text;
}

[[noreturn]] void failUnknown(StringRef name, llvm::ArrayRef<Constant> constants,
                              const SourceFile &file) {
  if (name == "batch")
    fail("-D cannot set 'batch'; use --per_device_train_batch_size");
  llvm::SetVector<StringRef> names;
  for (const Constant &constant : constants)
    names.insert(constant.name);
  std::string advice = suggest(name, names.getArrayRef());
  if (advice.empty() && !names.empty())
    advice = "; it has " + llvm::join(names, ", ");
  fail("-D {0}: '{1}' has no top-level constant '{0}'{2}", name, file.path, advice);
}

} // namespace

llvm::DenseMap<const ast::Expression *, Value> resolveDefines(const ImportOptions &options,
                                                              const SourceFile &file, Heap &heap) {
  std::vector<Constant> constants;
  for (const ast::Statement *statement : file.body)
    if (const auto *assign = statement->as<ast::Assign>())
      for (const ast::Expression *target : assign->targets)
        collectConstants(target, assign->value, constants);

  llvm::DenseMap<const ast::Expression *, Value> overrides;
  for (const auto &[name, text] : options.defines) {
    auto named = llvm::make_filter_range(
        constants, [&](const Constant &constant) { return constant.name == name; });
    if (named.empty())
      failUnknown(name, constants, file);
    for (const Constant &constant : named)
      overrides[constant.target] = defineValue(constant, text, heap);
  }
  return overrides;
}

} // namespace trainc::frontend
