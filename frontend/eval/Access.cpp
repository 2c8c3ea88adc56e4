// Attributes and items.
#include "frontend/eval/Builtins.h"
#include "frontend/eval/Interpreter.h"
#include "frontend/eval/Python.h"

using llvm::StringRef;

namespace trainc::frontend {

static std::optional<Receiver> receiverOf(const Value &object) {
  if (const auto *sequence = object.as<Sequence>())
    return sequence->isList ? Receiver::List : Receiver::Tuple;
  if (object.is<Dictionary>())
    return Receiver::Dictionary;
  if (object.is<StringRef>())
    return Receiver::String;
  if (object.is<Instance>())
    return Receiver::Module;
  return std::nullopt;
}

Value Interpreter::getTensorAttribute(Tensor tensor, StringRef name) {
  const OpTable &ops = OpTable::get();
  if (const Op *property = ops.find(Form::Property, name))
    return property->emit(graphHere().emitter(), {{tensor}, {}});
  if (const Op *method = ops.find(Form::Method, name))
    return heap.make<NativeFunction>(nullptr, method, tensor);
  if (std::optional<std::string> reason = OpTable::refusal(name))
    fail("{0}", *reason);
  if (ops.find(Form::Function, name))
    fail("'{0}' is a function, not a method of tensors; write {0}(x, ...)", name);
  std::vector<StringRef> names = ops.names(Form::Method);
  llvm::append_range(names, ops.names(Form::Property));
  fail("a tensor has no attribute '{0}'{1}", name, suggest(name, names));
}

Value Interpreter::getAttribute(const Value &object, StringRef name) {
  if (const auto *tensor = object.as<Tensor>())
    return getTensorAttribute(*tensor, name);
  if (const auto *function = object.as<Function>(); function && name == "__name__")
    return function->name;

  const auto *instance = object.as<Instance>();
  const Scope *members = instance ? &instance->body : object.as<Scope>();
  if (const Value *member = members ? members->findOwn(name) : nullptr)
    return *member;
  const auto *tuple = object.as<Sequence>();
  if (tuple && llvm::is_contained(tuple->fields, name))
    return tuple->items[llvm::find(tuple->fields, name) - tuple->fields.begin()];
  std::optional<Receiver> receiver = receiverOf(object);
  if (const Builtin *method = receiver ? BuiltinTable::get().find(*receiver, name) : nullptr)
    return heap.make<NativeFunction>(method, nullptr, object);

  std::vector<StringRef> names;
  if (members)
    llvm::append_range(names, llvm::make_first_range(members->values));
  if (tuple)
    llvm::append_range(names, tuple->fields);
  if (receiver)
    llvm::append_range(names, BuiltinTable::get().names(*receiver));
  std::string advice = suggest(name, names);
  if (advice.empty() && tuple && !tuple->fields.empty())
    advice = llvm::formatv("; did you mean '.{0}.{1}'?", tuple->fields.front(), name);
  bool isFile = members && !instance && !members->file.isLibrary;
  fail("{0} has no attribute '{1}'{2}", isFile ? "'" + members->file.path + "'" : describe(object),
       name, advice);
}

void Interpreter::setAttribute(const Value &object, StringRef name, const Value &value) {
  if (object.is<Tensor>())
    fail("cannot set '{0}': tensors are never changed in place{1}", name,
         name == "requires_grad" ? "; the option --freeze leaves a parameter untrained" : "");
  if (auto *function = object.as<Function>(); function && name == "__name__") {
    if (!value.is<StringRef>())
      fail("'__name__' must be a string, but is {0}", describe(value));
    function->name = *value.as<StringRef>();
    return;
  }
  auto *instance = object.as<Instance>();
  Scope *members = instance ? &instance->body : object.as<Scope>();
  if (!members)
    fail("cannot set an attribute of {0}", describe(object));
  // Only a member that exists can be replaced, so that a misspelt name cannot go unnoticed.
  getAttribute(object, name);
  members->values[name] = value;
}

static Shape inputShape(const Value &index) {
  const auto *tuple = index.as<Sequence>();
  Shape shape;
  for (const Value &size : tuple ? llvm::ArrayRef(tuple->items) : llvm::ArrayRef(index)) {
    if (!size.is<int64_t>() || *size.as<int64_t>() < 1)
      fail("an input's sizes must be positive integers, but one is {0}", describe(size));
    shape.push_back(*size.as<int64_t>());
  }
  checkShape(shape);
  return shape;
}

Value Interpreter::getItem(const Value &object, const Value &index) {
  if (object.is<Tensor>()) {
    const auto *tuple = index.as<Sequence>();
    Values items = tuple && !tuple->isList ? tuple->items : Values{index};
    for (Value &item : items)
      item = asOpArgument(item);
    items.insert(items.begin(), object);
    return callOp("__getitem__", std::move(items));
  }
  if (const auto *type = object.as<DType>())
    return heap.make<InputType>(*type, inputShape(index));
  if (const auto *dictionary = object.as<Dictionary>()) {
    if (const Value *value = dictionary->find(heap, index))
      return *value;
    fail("the dict has no key {0}", toRepr(heap, index));
  }

  const auto *sequence = object.as<Sequence>();
  const auto *range = object.as<Range>();
  const auto *text = object.as<StringRef>();
  if (!sequence && !range && !text)
    fail("cannot index {0}", describe(object));
  auto itemAt = [&](int64_t position) -> Value {
    if (sequence)
      return sequence->items[position];
    return range ? Value(range->at(position)) : Value(text->substr(position, 1));
  };
  const auto *slice = index.as<Slice>();
  if (!slice)
    return itemAt(itemPosition(index, lengthOf(object)));

  auto [start, count, step] = slice->resolve(lengthOf(object));
  if (range)
    return heap.make<Range>(range->at(start), count, checkedMul(range->step, step));
  Values items;
  std::string characters;
  for (int64_t taken = 0; taken < count; ++taken) {
    if (text)
      characters += (*text)[start + taken * step];
    else
      items.push_back(itemAt(start + taken * step));
  }
  return text ? heap.string(characters) : heap.sequence(sequence->isList, std::move(items));
}

void Interpreter::setItem(const Value &object, const Value &index, const Value &value) {
  if (auto *dictionary = object.as<Dictionary>()) {
    dictionary->set(heap, index, value);
    return;
  }
  if (object.is<Tensor>())
    fail("tensors are never changed in place; build the new one with 'where', 'cat', 'stack' or "
         "'scatter'");
  auto *list = object.as<Sequence>();
  if (!list || !list->isList)
    fail("cannot assign to an item of {0}", describe(object));
  if (index.is<Slice>())
    fail("assigning to a slice of a list is not supported");
  list->items[itemPosition(index, std::ssize(list->items))] = value;
}

} // namespace trainc::frontend
