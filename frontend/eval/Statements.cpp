#include "frontend/eval/Interpreter.h"
#include "frontend/eval/Python.h"

using llvm::SMLoc;
using llvm::StringRef;

namespace trainc::frontend {

Interpreter::Flow Interpreter::execute(const ast::Block &block) {
  for (const ast::Statement *statement : block) {
    locate(statement->location);
    auto level = descend();
    Flow flow = std::visit([&](const auto &node) { return execute(node); }, statement->node);
    if (flow != Flow::Next)
      return flow;
  }
  return Flow::Next;
}

Interpreter::Flow Interpreter::execute(const ast::Evaluate &statement) {
  evaluate(*statement.value);
  return Flow::Next;
}

Interpreter::Flow Interpreter::execute(const ast::Assign &statement) {
  // A default that `-D` replaces is not evaluated, as it may not hold for the other settings.
  bool replaced = llvm::all_of(
      statement.targets, [&](const ast::Expression *target) { return overrides.contains(target); });
  Value value = replaced ? None() : evaluate(*statement.value);
  for (const ast::Expression *target : statement.targets)
    assign(*target, value);
  return Flow::Next;
}

void Interpreter::assign(const ast::Expression &target, const Value &value) {
  if (const auto *name = target.as<ast::Name>()) {
    scope().values[name->name] = overrides.lookup_or(&target, value);
  } else if (const auto *attribute = target.as<ast::Attribute>()) {
    Value object = evaluate(*attribute->object);
    locate(target.location);
    setAttribute(object, attribute->name, value);
  } else if (const auto *subscript = target.as<ast::Subscript>()) {
    Value object = evaluate(*subscript->object);
    Value index = evaluate(*subscript->index);
    locate(target.location);
    setItem(object, index, value);
  } else {
    locate(target.location);
    unpack(std::get<ast::Sequence>(target.node), value);
  }
}

void Interpreter::unpack(const ast::Sequence &targets, const Value &value) {
  Values items = itemsOf(value);
  bool hasStar = llvm::any_of(
      targets.elements, [](const ast::Expression *target) { return target->as<ast::Starred>(); });
  int64_t needed = std::ssize(targets.elements) - (hasStar ? 1 : 0);
  int64_t extra = std::ssize(items) - needed;
  if (hasStar ? extra < 0 : extra != 0)
    fail("cannot unpack {0} into {1}{2}", countOf(std::ssize(items), "value"),
         hasStar ? "at least " : "", countOf(needed, "name"));

  llvm::ArrayRef<Value> rest = items;
  for (const ast::Expression *target : targets.elements) {
    if (const auto *starred = target->as<ast::Starred>()) {
      assign(*starred->value, heap.list(rest.take_front(extra)));
      rest = rest.drop_front(extra);
    } else {
      assign(*target, rest.consume_front());
    }
  }
}

Interpreter::Flow Interpreter::execute(const ast::AugmentedAssign &statement) {
  SMLoc location = here;
  auto update = [&](const Value &current) {
    Value operand = evaluate(*statement.value);
    locate(location);
    auto *list = current.as<Sequence>();
    if (!list || !list->isList || statement.op != ast::BinaryOperator::Add)
      return applyBinary(statement.op, current, operand);
    llvm::append_range(list->items, itemsOf(operand));
    return current;
  };
  if (const auto *subscript = statement.target->as<ast::Subscript>()) {
    Value object = evaluate(*subscript->object);
    Value index = evaluate(*subscript->index);
    locate(statement.target->location);
    setItem(object, index, update(getItem(object, index)));
  } else {
    assign(*statement.target, update(evaluate(*statement.target)));
  }
  return Flow::Next;
}

Interpreter::Flow Interpreter::execute(const ast::If &statement) {
  for (const ast::If::Branch &branch : statement.branches)
    if (test(*branch.condition))
      return execute(branch.body);
  return execute(statement.otherwise);
}

Interpreter::Flow Interpreter::finishLoop(Flow last, const ast::Block &otherwise) {
  if (last == Flow::Return)
    return last;
  return last == Flow::Break ? Flow::Next : execute(otherwise);
}

Interpreter::Flow Interpreter::execute(const ast::For &statement) {
  Value iterable = evaluate(*statement.iterable);
  locate(statement.iterable->location);
  Flow flow = Flow::Next;
  forEach(iterable, [&](const Value &item) {
    assign(*statement.target, item);
    flow = execute(statement.body);
    return flow == Flow::Next || flow == Flow::Continue;
  });
  return finishLoop(flow, statement.otherwise);
}

Interpreter::Flow Interpreter::execute(const ast::While &statement) {
  Flow flow = Flow::Next;
  while ((flow == Flow::Next || flow == Flow::Continue) && test(*statement.condition))
    flow = execute(statement.body);
  return finishLoop(flow, statement.otherwise);
}

Interpreter::Flow Interpreter::execute(const ast::Define &statement) {
  Function *function = makeFunction(*statement.function);
  scope().values[statement.function->name] = function;
  return Flow::Next;
}

Interpreter::Flow Interpreter::execute(const ast::Return &statement) {
  SMLoc location = here;
  Value result = statement.value ? evaluate(*statement.value) : None();
  frames.back().result = result;
  lastReturn = location;
  return Flow::Return;
}

Interpreter::Flow Interpreter::execute(const ast::Assert &statement) {
  SMLoc location = here;
  if (test(*statement.condition))
    return Flow::Next;
  if (!statement.message)
    failAt(location, "assertion failed");
  failAt(location, "assertion failed: {0}", toString(heap, evaluate(*statement.message)));
}

Interpreter::Flow Interpreter::execute(const ast::Raise &statement) {
  SMLoc location = here;
  Value reason = evaluate(*statement.value);
  const auto *type = reason.as<NativeFunction>();
  Error error(type ? type->name().str() : toString(heap, reason), location);
  error.wasRaised = true;
  throw Error(std::move(error));
}

Interpreter::Flow Interpreter::execute(const ast::Import &statement) {
  Scope &imported = importFile(statement.file);
  scope().values[statement.alias] = &imported;
  return Flow::Next;
}

Interpreter::Flow Interpreter::execute(const ast::ImportFrom &statement) {
  Scope &imported = importFile(statement.file);
  for (const ast::ImportFrom::Item &item : statement.items) {
    locate(locationOf(item.name));
    scope().values[item.alias] = getAttribute(&imported, item.name);
  }
  if (statement.items.empty()) {
    heap.spend(imported.values.size());
    for (const auto &[name, value] : imported.values)
      if (!name.starts_with("_"))
        scope().values[name] = value;
  }
  return Flow::Next;
}

} // namespace trainc::frontend
