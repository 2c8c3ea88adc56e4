#include "compiler/graph/Band.h"

#include "compiler/graph/Evaluate.h"
#include "compiler/support/Layout.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

#include <variant>

using namespace mlir;
using namespace trainc;
using namespace trainc::nn;

namespace {

/// `constant + query * i + key * j`, for query `i` and key `j`.
struct Linear {
  int64_t constant = 0, query = 0, key = 0;

  Linear plus(const Linear &other, int64_t times) const {
    return {constant + times * other.constant, query + times * other.query,
            key + times * other.key};
  }
};

/// A value for each distance `j - i`, from the lowest.
using Table = SmallVector<double, 0>;
using Form = std::variant<std::monostate, Linear, Table>;

/// The position along each axis; nothing where it depends on the example or the head.
using Position = SmallVector<std::optional<Linear>>;

/// Evaluates a mask symbolically, as a function of the query and the key.
class MaskEvaluator {
public:
  MaskEvaluator(int64_t queries, int64_t keys) : queries(queries), keys(keys) {}

  std::optional<Table> tabulate(const Form &form) const {
    if (const auto *table = std::get_if<Table>(&form))
      return *table;
    const auto *linear = std::get_if<Linear>(&form);
    if (!linear || linear->query != -linear->key)
      return std::nullopt;
    Table table;
    for (int64_t distance = 1 - queries; distance < keys; ++distance)
      table.push_back(static_cast<double>(linear->constant + linear->key * distance));
    return table;
  }

  Form evaluate(Value tensor, const Position &position) {
    Operation *op = tensor.getDefiningOp();
    if (!op || --budget < 0)
      return {};
    if (std::optional<double> number = fillValue(tensor))
      return constant(*number);
    if (isa<IotaOp>(op))
      return flatten(position, shapeOf(tensor));
    if (op->hasTrait<View>())
      return evaluate(op->getOperand(0), positionInOperand(op, position));
    if (!op->hasTrait<Pointwise>())
      return {};
    SmallVector<Form> operands;
    for (Value operand : op->getOperands())
      operands.push_back(evaluate(operand, position));
    return combine(op, operands);
  }

private:
  Form constant(double number) const {
    if (number == std::trunc(number) && std::abs(number) < 1e6)
      return Linear{static_cast<int64_t>(number)};
    return Table(queries + keys - 1, number);
  }

  static Form flatten(const Position &position, ArrayRef<int64_t> shape) {
    Linear flat;
    for (auto [along, size, stride] : llvm::zip(position, shape, computeStrides(shape))) {
      if (size == 1)
        continue;
      if (!along)
        return {};
      flat = flat.plus(*along, stride);
    }
    return flat;
  }

  static Position positionInOperand(Operation *view, const Position &position) {
    ArrayRef<int64_t> from = shapeOf(view->getOperand(0));
    ArrayRef<int64_t> to = shapeOf(view->getResult(0));
    Position result = position;
    if (auto transpose = dyn_cast<TransposeOp>(view)) {
      result = applyPermutation(position, invertPermutationVector(transpose.getPermutation()));
    } else if (auto slice = dyn_cast<SliceOp>(view)) {
      std::optional<Linear> &along = result[slice.getAxis()];
      if (along)
        along = Linear{slice.getStart()}.plus(*along, slice.getStep());
    } else if (isa<ReshapeOp>(view)) {
      // Only an axis that the reshape leaves as it is keeps its position.
      result.assign(from.size(), std::nullopt);
      for (auto [along, size, stride] : llvm::zip(result, from, computeStrides(from)))
        for (auto [known, newSize, newStride] : llvm::zip(position, to, computeStrides(to)))
          if (size == newSize && stride == newStride)
            along = known;
    }
    for (auto [along, size] : llvm::zip(result, from))
      if (size == 1)
        along = Linear{};
    return result;
  }

  Form combine(Operation *op, ArrayRef<Form> operands) const {
    const auto *lhs = std::get_if<Linear>(&operands.front());
    const auto *rhs = std::get_if<Linear>(&operands.back());
    if (lhs && rhs) {
      if (isa<AddOp, SubOp>(op))
        return lhs->plus(*rhs, isa<AddOp>(op) ? 1 : -1);
      if (isa<CastOp>(op) && !elementTypeOf(op->getResult(0)).isInteger(1))
        return *lhs;
      // Two positions are compared by their difference.
      if (isa<CompareOp>(op))
        return apply(op, {lhs->plus(*rhs, -1), Linear{}});
    }
    return apply(op, operands);
  }

  Form apply(Operation *op, ArrayRef<Form> operands) const {
    SmallVector<Table> tables;
    for (const Form &operand : operands) {
      std::optional<Table> table = tabulate(operand);
      if (!table)
        return {};
      tables.push_back(std::move(*table));
    }
    Table result;
    for (size_t entry : llvm::seq(tables.front().size())) {
      auto numbers = llvm::map_to_vector(tables, [&](const Table &table) { return table[entry]; });
      std::optional<double> number = evaluatePointwise(op, numbers);
      if (!number)
        return {};
      result.push_back(*number);
    }
    return result;
  }

  int64_t queries, keys;
  /// Masks are a few ops; this stops the walk through anything else.
  int budget = 128;
};

} // namespace

std::optional<Band> trainc::matchBand(Value bias) {
  int64_t rank = rankOf(bias);
  int64_t queries = shapeOf(bias)[rank - 2];
  int64_t keys = shapeOf(bias)[rank - 1];
  Position position(rank);
  position[rank - 2] = Linear{0, 1, 0};
  position[rank - 1] = Linear{0, 0, 1};
  MaskEvaluator evaluator(queries, keys);
  std::optional<Table> table = evaluator.tabulate(evaluator.evaluate(bias, position));
  if (!table)
    return std::nullopt;

  auto isVisible = [](double number) { return number == 0; };
  const double *first = llvm::find_if(*table, isVisible);
  const double *end = std::find_if_not(first, std::as_const(*table).end(), isVisible);
  if (first == end)
    return std::nullopt;
  int64_t lowest = first - table->begin() + 1 - queries;
  int64_t highest = lowest + (end - first) - 1;

  bool allSeeAKey = highest >= 0 && lowest <= keys - queries;
  double hidden = allSeeAKey ? -1e9 : -HUGE_VAL;
  auto hiddenCount = llvm::count_if(*table, [&](double number) { return number <= hidden; });
  if (hiddenCount + (end - first) != static_cast<int64_t>(table->size()))
    return std::nullopt;

  Band band;
  if (first != table->begin())
    band.before = -lowest;
  if (end != table->end())
    band.after = highest;
  return band;
}
