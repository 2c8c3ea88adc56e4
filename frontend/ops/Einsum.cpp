// `einsum`, as a chain of matrix products from left to right.
#include "frontend/ops/Table.h"

#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;

namespace trainc::frontend {
namespace {

/// A tensor with a label for each axis: a letter, or a small number for an axis under `...`.
struct Term {
  int64_t axis(char label) const { return static_cast<int64_t>(labels.find(label)); }
  bool has(char label) const { return labels.find(label) != std::string::npos; }
  int64_t size(char label) const { return shapeOf(tensor)[axis(label)]; }

  Tensor tensor;
  std::string labels;
};

/// The labels of the last `count` axes under an ellipsis. They count from the end, to broadcast.
std::string ellipsisLabels(size_t count) {
  std::string labels;
  while (count > 0)
    labels += static_cast<char>(count--);
  return labels;
}

std::string expandEllipsis(StringRef subscripts, size_t hiddenAxes) {
  auto [before, after] = subscripts.split("...");
  if (!llvm::all_of(before, llvm::isAlpha) || !llvm::all_of(after, llvm::isAlpha))
    fail("the subscripts '{0}' may hold only letters and one '...'", subscripts);
  if (!subscripts.contains("..."))
    return subscripts.str();
  return before.str() + ellipsisLabels(hiddenAxes) + after.str();
}

Term labelOperand(Tensor tensor, StringRef subscripts) {
  int64_t hidden = rankOf(tensor) - llvm::count_if(subscripts, llvm::isAlpha);
  Term term{tensor, expandEllipsis(subscripts, std::max<int64_t>(hidden, 0))};
  if (std::ssize(term.labels) != rankOf(tensor))
    failOn(tensor, "the subscripts '{0}' do not fit a tensor of shape {1}", subscripts,
           shapeText(tensor));
  return term;
}

/// Without an arrow, the result has the axes under `...` and then the letters that appear once.
std::string outputLabels(StringRef equation, llvm::ArrayRef<Term> terms) {
  std::string all;
  size_t hidden = 0;
  for (const Term &term : terms) {
    all += term.labels;
    hidden = std::max<size_t>(hidden, llvm::count_if(term.labels, std::not_fn(llvm::isAlpha)));
  }
  if (!equation.contains("->")) {
    std::string once = all;
    llvm::erase_if(once, [&](char c) { return !llvm::isAlpha(c) || llvm::count(all, c) > 1; });
    llvm::sort(once);
    return ellipsisLabels(hidden) + once;
  }
  std::string output = expandEllipsis(equation.split("->").second, hidden);
  for (char label : output)
    if (llvm::count(output, label) > 1 || !llvm::is_contained(all, label))
      fail("the result's subscript '{0}' must appear once, and in an operand too", label);
  return output;
}

void checkSizes(llvm::ArrayRef<Term> terms) {
  std::map<char, std::pair<int64_t, Tensor>> known;
  for (const Term &term : terms) {
    for (auto [label, size] : llvm::zip(term.labels, shapeOf(term.tensor))) {
      if (size == 1)
        continue;
      auto [earlier, other] = known.try_emplace(label, size, term.tensor).first->second;
      if (earlier != size)
        failOn({other, term.tensor},
               "the subscript '{0}' has size {1} in the shape {2}, but {3} in the shape {4}",
               llvm::isAlpha(label) ? std::string(1, label) : "...", earlier, shapeText(other),
               size, shapeText(term.tensor));
    }
  }
}

/// A label that one operand has twice selects a diagonal.
void takeDiagonals(Emitter &b, Term &term) {
  for (char label : std::string(term.labels)) {
    while (llvm::count(term.labels, label) > 1) {
      int64_t first = term.axis(label);
      auto second = static_cast<int64_t>(term.labels.rfind(label));
      if (shapeOf(term.tensor)[second] != term.size(label))
        failOn(term.tensor, "the subscript '{0}' has two sizes in the shape {1}", label,
               shapeText(term.tensor));
      term.tensor = b.call("diagonal", {term.tensor, 0, first, second});
      term.labels.erase(second, 1).erase(first, 1).push_back(label);
    }
  }
}

/// The labels of `term`, in its order, that satisfy `wanted`.
std::string labelsWhere(const Term &term, llvm::function_ref<bool(char)> wanted) {
  std::string labels = term.labels;
  llvm::erase_if(labels, std::not_fn(wanted));
  return labels;
}

/// Sums over the axes whose labels are not `needed`.
Term sumOut(Emitter &b, const Term &term, StringRef needed) {
  Shape axes;
  for (char label : term.labels)
    if (!needed.contains(label))
      axes.push_back(term.axis(label));
  return {b.reduceOver(Reduction::Sum, term.tensor, axes),
          labelsWhere(term, [&](char label) { return needed.contains(label); })};
}

/// Puts the axes in the order of `labels`, with size 1 for those that `term` lacks.
Tensor arrange(Emitter &b, const Term &term, StringRef labels) {
  Shape order;
  Shape shape;
  for (char label : labels) {
    if (term.has(label))
      order.push_back(term.axis(label));
    shape.push_back(term.has(label) ? term.size(label) : 1);
  }
  Tensor ordered = llvm::is_sorted(order) ? term.tensor : b.transpose(term.tensor, order);
  return order.size() == shape.size() ? ordered : b.reshape(ordered, shape);
}

/// Repeats the axes of size 1 that are larger in `other`.
void broadcastLike(Emitter &b, Term &term, const Term &other) {
  Shape shape(shapeOf(term.tensor));
  for (auto [label, size] : llvm::zip(term.labels, shape))
    if (size == 1 && other.has(label))
      size = other.size(label);
  term.tensor = b.convert(term.tensor, shape, dtypeOf(term.tensor));
}

/// Multiplies two terms, and sums over the labels that are not `needed` afterwards.
Term contract(Emitter &b, Term left, Term right, const std::string &needed) {
  left = sumOut(b, left, needed + right.labels);
  right = sumOut(b, right, needed + left.labels);
  broadcastLike(b, left, right);
  broadcastLike(b, right, left);
  auto isNeeded = [&](char label) { return llvm::is_contained(needed, label); };
  std::string shared = labelsWhere(left, [&](char c) { return right.has(c) && isNeeded(c); });
  std::string summed = labelsWhere(left, [&](char c) { return !isNeeded(c); });
  std::string rows = labelsWhere(left, [&](char c) { return !right.has(c); });
  std::string columns = labelsWhere(right, [&](char c) { return !left.has(c); });
  std::string labels = shared + rows + columns;

  // Without a sum, a row or a column, there is no work for a matrix product.
  if (summed.empty() || (rows.empty() && columns.empty()) || !isFloat(left.tensor)) {
    std::string all = labels + summed;
    Tensor products = b.call("mul", {arrange(b, left, all), arrange(b, right, all)});
    return sumOut(b, {products, all}, labels);
  }
  auto asMatrices = [&](const Term &term, const std::string &first, const std::string &second) {
    int64_t leading = std::ssize(shared);
    Tensor merged = b.mergeAxes(arrange(b, term, shared + first + second), leading,
                                leading + std::ssize(first));
    return b.mergeAxes(merged, leading + 1, rankOf(merged));
  };
  Shape shape;
  for (char label : labels)
    shape.push_back(left.has(label) ? left.size(label) : right.size(label));
  Tensor lhs = asMatrices(left, rows, summed);
  return {b.reshape(b.matmul(lhs, asMatrices(right, summed, columns)), shape), labels};
}

Value einsum(Emitter &b, const Arguments &args) {
  constexpr size_t maxOperands = 64;
  std::string equation = args.string("equation").str();
  llvm::erase(equation, ' ');
  llvm::SmallVector<Tensor> operands = args.tensors("operands");
  llvm::SmallVector<StringRef> inputs;
  StringRef(equation).split("->").first.split(inputs, ',');
  if (inputs.size() != operands.size())
    fail("the equation '{0}' has {1}, but 'einsum' got {2}", equation,
         countOf(std::ssize(inputs), "operand"), operands.size());
  if (operands.size() > maxOperands)
    fail("'einsum' takes at most {0} operands", maxOperands);

  std::vector<Term> terms;
  for (auto [operand, subscripts] : llvm::zip(operands, inputs))
    terms.push_back(labelOperand(operand, subscripts));
  checkSizes(terms);
  std::string output = outputLabels(equation, terms);
  DType type = std::max(promotedType(args.items("operands")), DType::I32);
  for (Term &term : terms) {
    term.tensor = b.castTo(term.tensor, type);
    takeDiagonals(b, term);
  }

  Term result = terms.front();
  for (size_t next = 1; next < terms.size(); ++next) {
    std::string needed = output;
    for (const Term &later : llvm::drop_begin(terms, next + 1))
      needed += later.labels;
    result = contract(b, result, terms[next], needed);
  }
  return arrange(b, sumOut(b, result, output), output);
}

} // namespace

void addEinsum(OpTable &table) { table.add(Form::Function, "einsum(equation, *operands)", einsum); }

} // namespace trainc::frontend
