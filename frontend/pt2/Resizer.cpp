#include "frontend/pt2/Resizer.h"

using llvm::StringRef;

namespace trainc::frontend::pt2 {

static Value *findKeyword(CallArguments &arguments, llvm::ArrayRef<StringRef> names) {
  for (auto &[name, value] : arguments.keywords)
    if (llvm::is_contained(names, name))
      return &value;
  return nullptr;
}

static std::optional<double> numberIn(const Argument *argument) {
  const Value *constant = argument ? std::get_if<Value>(&argument->constant) : nullptr;
  return constant ? constant->asNumber() : std::nullopt;
}

/// The arguments of `node`, with the items of lists in place of the lists.
static std::vector<const Argument *> operandsOf(const Node &node) {
  std::vector<const Argument *> operands;
  for (const auto &[name, argument] : node.arguments) {
    if (argument.items)
      llvm::append_range(operands, llvm::make_pointer_range(*argument.items));
    else
      operands.push_back(&argument);
  }
  return operands;
}

const Shape &Resizer::shapeOfValue(StringRef name) const {
  auto found = exported.find(name);
  if (found == exported.end())
    fail("'{0}' is no tensor at the exported batch size", name);
  return found->second;
}

std::optional<Resizer::Examples> Resizer::examplesOf(const Argument *argument) const {
  auto found = argument ? examples.find(argument->name) : examples.end();
  return found == examples.end() ? std::nullopt : std::optional(found->second);
}

Shape Resizer::resizeView(const Node &node, const Examples &from) {
  Sizes input = shapeOfValue(node.find("input")->name);
  int64_t outer = sizeProduct(input.take_front(from.axis)) * from.repeats;
  Shape shape = shapeOfValue(node.name());
  std::optional<Examples> found;
  for (int64_t axis : llvm::seq<int64_t>(std::ssize(shape))) {
    int64_t before = sizeProduct(Sizes(shape).take_front(axis));
    // With one example several axes can hold it; the first that starts with it is the likeliest.
    if (before > 0 && outer % before == 0 && shape[axis] % (outer / before * batch) == 0 &&
        (!found || found->repeats > 1))
      found = {axis, outer / before};
  }
  if (!found)
    fail("the view spreads the examples over several dimensions");
  examples[node.name()] = *found;
  shape[found->axis] *= factor;
  return shape;
}

void Resizer::guessSizes(const Node &node, Values &sizes) {
  llvm::SmallVector<Value *> candidates;
  for (Value &size : sizes)
    if (size.asInteger() == batch)
      candidates.push_back(&size);
  if (candidates.empty())
    return;
  // The last choice is that none of them is the batch size. With one example, most ones are not.
  candidates.push_back(nullptr);
  if (batch == 1 && candidates.front() != sizes.data())
    std::ranges::reverse(candidates);
  std::string subject = node.op + formatShape(shapeOfValue(node.name()));
  llvm::erase_if(guessesMade, [&](const Guess &earlier) { return earlier.subject == subject; });
  guessesMade.push_back({subject, candidates.size()});
  if (Value *size = candidates[choices.lookup(subject) % candidates.size()])
    *size = batch * factor;
}

/// Whether `indices` start with a range of `count`.
static bool startsWithRange(const Value *indices, int64_t count) {
  const auto *list = indices ? indices->as<Sequence>() : nullptr;
  const auto *first = list && !list->items.empty() ? list->items.front().as<Tensor>() : nullptr;
  auto range = first ? nn::viewSource(*first).getDefiningOp<nn::IotaOp>() : nullptr;
  return range && nn::elementCount(range) == count;
}

void Resizer::adapt(const Node &node, Heap &heap, CallArguments &arguments) {
  std::optional<Examples> input = examplesOf(node.find("input"));
  // No shape would show that these positions are out of range.
  if (node.op == "index" && !input &&
      startsWithRange(findKeyword(arguments, {"indices"}), batch * factor) &&
      examplesOf(operandsOf(node)[1]))
    fail("the examples' positions index a tensor that holds no examples");
  if (node.op == "slice" && input) {
    Sizes shape = shapeOfValue(node.find("input")->name);
    if (Value *end = findKeyword(arguments, {"end"});
        end && shape == Sizes(shapeOfValue(node.name())))
      *end = None();
    return;
  }
  if (Value *end = findKeyword(arguments, {"end"}); end && node.op == "arange") {
    Values sizes{*end};
    guessSizes(node, sizes);
    *end = sizes.front();
    return;
  }

  Value *list = findKeyword(arguments, {"size", "shape", "sizes", "repeats"});
  if (!list || !list->is<Sequence>())
    return;
  Values sizes = list->as<Sequence>()->items;
  if (llvm::is_contained({"view", "reshape", "_unsafe_view", "view_copy", "unflatten"}, node.op)) {
    if (!input)
      return;
    Shape shape = resizeView(node, *input);
    size_t first = 0;
    if (node.op == "unflatten") {
      auto rank = std::ssize(shapeOfValue(node.find("input")->name));
      first = floorMod(static_cast<int64_t>(numberIn(node.find("dim")).value_or(0)), rank);
    }
    llvm::copy(Sizes(shape).slice(first, sizes.size()), sizes.begin());
  } else if (!input || StringRef(node.op).starts_with("new_")) {
    guessSizes(node, sizes);
  } else if (node.op == "expand" || node.op == "broadcast_to") {
    sizes[sizes.size() - shapeOfValue(node.find("input")->name).size() + input->axis] = -1;
  }
  *list = heap.list(std::move(sizes));
}

/// In `x.sum() / 4` the 4 may have been `x.shape[0]`, and nothing in the program tells.
void Resizer::followSums(const Node &node, StringRef name) {
  std::vector<const Argument *> operands = operandsOf(node);
  auto isSum = [&](const Argument *operand) { return operand && sums.contains(operand->name); };
  if (llvm::any_of(operands, [&](const Argument *operand) { return examplesOf(operand); })) {
    constexpr double meanReduction = 1;
    bool isLoss = StringRef(node.op).contains("loss") || StringRef(node.op).contains("entropy");
    if (node.op != "mean" && (!isLoss || numberIn(node.find("reduction")) > meanReduction))
      sums.insert(name);
    return;
  }
  if (llvm::none_of(operands, isSum) || (node.op == "div" && isSum(node.find("other"))))
    return;
  sums.insert(name);
  std::optional<double> number = numberIn(node.find("other"));
  if (!number || (node.op != "div" && node.op != "mul"))
    return;
  double perExample = (node.op == "div" ? *number : 1 / *number) / static_cast<double>(batch);
  if (std::abs(perExample - std::round(perExample)) < 1e-6 * std::abs(perExample))
    fail("a sum over the examples is divided by a number that may be their count");
}

void Resizer::follow(const Node *node, StringRef name, Tensor tensor) {
  Shape expected = shapeOfValue(name);
  Sizes shape = shapeOf(tensor);
  int64_t axis = std::ranges::mismatch(expected, shape).in1 - expected.begin();
  bool hasGrown = axis < std::ssize(expected);
  if (hasGrown)
    expected[axis] *= factor;
  if (shape != Sizes(expected))
    fail("the shape {0} does not follow the batch size", shapeText(tensor));
  if (!hasGrown) {
    if (node)
      followSums(*node, name);
    return;
  }

  Examples own{axis, 1};
  for (const Argument *operand : node ? operandsOf(*node) : std::vector<const Argument *>()) {
    std::optional<Examples> other = examplesOf(operand);
    if (!other)
      continue;
    Sizes from = shapeOfValue(operand->name);
    if (from[other->axis] * factor == shape[axis]) {
      own.repeats = other->repeats;
      break;
    }
    if (node->op == "flatten" && axis <= other->axis)
      own.repeats = other->repeats * sizeProduct(from.slice(axis, other->axis - axis));
  }
  examples.try_emplace(name, own);
}

} // namespace trainc::frontend::pt2
