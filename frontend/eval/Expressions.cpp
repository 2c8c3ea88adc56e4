#include "frontend/eval/Interpreter.h"
#include "frontend/eval/Python.h"

using llvm::SMLoc;
using llvm::StringRef;

namespace trainc::frontend {

Value Interpreter::evaluate(const ast::Expression &expression) {
  locate(expression.location);
  auto level = descend();
  return std::visit([&](const auto &node) { return evaluate(node, expression.location); },
                    expression.node);
}

bool Interpreter::test(const ast::Expression &condition) {
  Value value = evaluate(condition);
  locate(condition.location);
  return isTrue(value);
}

Value Interpreter::evaluate(const ast::Literal &node, SMLoc) { return valueOf(node); }

Value Interpreter::evaluate(const ast::FormattedString &node, SMLoc location) {
  std::string text;
  for (const ast::FormattedString::Part &part : node.parts) {
    text += part.text;
    if (!part.value)
      continue;
    Value value = evaluate(*part.value);
    locate(location);
    text += format(heap, part.useRepr ? heap.string(toRepr(heap, value)) : value, part.format);
  }
  return heap.string(text);
}

Value Interpreter::evaluate(const ast::Name &node, SMLoc) { return lookUp(node.name); }

Value Interpreter::evaluate(const ast::Unary &node, SMLoc location) {
  Value operand = evaluate(*node.operand);
  locate(location);
  return applyUnary(node.op, operand);
}

Value Interpreter::evaluate(const ast::Binary &node, SMLoc location) {
  Value left = evaluate(*node.left);
  Value right = evaluate(*node.right);
  locate(location);
  return applyBinary(node.op, left, right);
}

Value Interpreter::evaluate(const ast::Logical &node, SMLoc location) {
  Value left = evaluate(*node.left);
  locate(location);
  return isTrue(left) == node.isAnd ? evaluate(*node.right) : left;
}

Value Interpreter::evaluate(const ast::Comparison &node, SMLoc location) {
  Value left = evaluate(*node.operands.front());
  Value result = true;
  for (auto [op, operand] : llvm::zip(node.operators, llvm::drop_begin(node.operands))) {
    if (result.is<Tensor>())
      fail("comparisons of tensors cannot be chained; write (a < b) & (b < c), with the "
           "parentheses");
    if (!isTrue(result))
      break;
    Value right = evaluate(*operand);
    locate(location);
    result = applyBinary(op, std::exchange(left, right), right);
  }
  return result;
}

Value Interpreter::evaluate(const ast::Conditional &node, SMLoc) {
  return evaluate(test(*node.condition) ? *node.whenTrue : *node.whenFalse);
}

Value Interpreter::evaluate(const ast::Lambda &node, SMLoc) { return makeFunction(*node.function); }

Value Interpreter::evaluate(const ast::Starred &, SMLoc) {
  fail("a starred value can stand only in a call, a list or a tuple");
}

Values Interpreter::evaluateAll(const ast::Expressions &expressions) {
  Values values;
  for (const ast::Expression *expression : expressions) {
    if (const auto *starred = expression->as<ast::Starred>()) {
      Value iterable = evaluate(*starred->value);
      locate(expression->location);
      llvm::append_range(values, itemsOf(iterable));
    } else {
      values.push_back(evaluate(*expression));
    }
  }
  return values;
}

const Dictionary &Interpreter::evaluateMapping(const ast::Expression &expression) {
  Value value = evaluate(expression);
  locate(expression.location);
  const auto *mapping = value.as<Dictionary>();
  if (!mapping)
    fail("'**' needs a dict, but got {0}", describe(value));
  heap.spend(mapping->entries.size());
  return *mapping;
}

Value Interpreter::evaluate(const ast::Call &node, SMLoc location) {
  Value callee = evaluate(*node.callee);
  CallArguments arguments{evaluateAll(node.positional), {}};
  for (const ast::Call::Keyword &keyword : node.keywords) {
    if (!keyword.name.empty()) {
      arguments.keywords.emplace_back(keyword.name, evaluate(*keyword.value));
      continue;
    }
    for (const auto &[key, value] : evaluateMapping(*keyword.value).entries) {
      if (!key.is<StringRef>())
        fail("the name of an argument must be a string, but is {0}", describe(key));
      arguments.keywords.emplace_back(*key.as<StringRef>(), value);
    }
  }
  locate(location);
  if (!callee.is<Function>() && !callee.is<Instance>() && !callee.is<NativeFunction>()) {
    std::string path = ast::pathOf(*node.callee);
    if (!path.empty())
      fail("'{0}' cannot be called: it is {1}", path, describe(callee));
  }
  return call(callee, std::move(arguments));
}

Value Interpreter::evaluate(const ast::Attribute &node, SMLoc location) {
  Value object = evaluate(*node.object);
  locate(location);
  return getAttribute(object, node.name);
}

Value Interpreter::evaluate(const ast::Subscript &node, SMLoc location) {
  Value object = evaluate(*node.object);
  Value index = evaluate(*node.index);
  locate(location);
  return getItem(object, index);
}

Value Interpreter::evaluate(const ast::Slice &node, SMLoc) {
  auto part = [&](const ast::Expression *given) { return given ? evaluate(*given) : None(); };
  Value start = part(node.start);
  Value stop = part(node.stop);
  return heap.make<Slice>(start, stop, part(node.step));
}

Value Interpreter::evaluate(const ast::Sequence &node, SMLoc) {
  return heap.sequence(node.isList, evaluateAll(node.elements));
}

Value Interpreter::evaluate(const ast::Dictionary &node, SMLoc) {
  auto *dictionary = heap.make<Dictionary>();
  for (const ast::Dictionary::Entry &entry : node.entries) {
    if (entry.key) {
      Value key = evaluate(*entry.key);
      dictionary->set(heap, key, evaluate(*entry.value));
      continue;
    }
    for (const auto &[key, value] : evaluateMapping(*entry.value).entries)
      dictionary->set(heap, key, value);
  }
  return dictionary;
}

/// `iterable` is that of the first clause.
void Interpreter::runClauses(llvm::ArrayRef<ast::Comprehension::Clause> clauses,
                             const Value &iterable, llvm::function_ref<void()> emit) {
  auto level = descend();
  const ast::Comprehension::Clause &clause = clauses.front();
  locate(clause.iterable->location);
  forEach(iterable, [&](const Value &item) {
    assign(*clause.target, item);
    if (!llvm::all_of(clause.conditions, [&](const auto *condition) { return test(*condition); }))
      return true;
    if (clauses.size() == 1)
      emit();
    else
      runClauses(clauses.drop_front(), evaluate(*clauses[1].iterable), emit);
    return true;
  });
}

Value Interpreter::evaluate(const ast::Comprehension &node, SMLoc) {
  Value iterable = evaluate(*node.clauses.front().iterable);
  Scope *outer = &scope();
  frames.back().scope = heap.make<Scope>(outer->file, outer, &node.variables);
  auto *dictionary = node.key ? heap.make<Dictionary>() : nullptr;
  Values items;
  runClauses(node.clauses, iterable, [&] {
    Value key = dictionary ? evaluate(*node.key) : None();
    Value element = evaluate(*node.element);
    if (dictionary)
      dictionary->set(heap, key, element);
    else
      items.push_back(element);
  });
  frames.back().scope = outer;
  return dictionary ? dictionary : heap.list(std::move(items));
}

} // namespace trainc::frontend
