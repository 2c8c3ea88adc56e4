#include "compiler/graph/Evaluate.h"

#include "dialects/nn/Ops.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace trainc::nn;

namespace trainc {

static bool holds(Predicate predicate, double lhs, double rhs) {
  switch (predicate) {
  case Predicate::Eq:
    return lhs == rhs;
  case Predicate::Ne:
    return lhs != rhs;
  case Predicate::Lt:
    return lhs < rhs;
  case Predicate::Le:
    return lhs <= rhs;
  case Predicate::Gt:
    return lhs > rhs;
  case Predicate::Ge:
    return lhs >= rhs;
  }
  llvm_unreachable("unknown predicate");
}

/// Whether an integer of any width holds `number`, and a double every product of two such.
static bool isSmall(double number) { return std::abs(number) < (1 << 26); }

std::optional<double> evaluatePointwise(Operation *op, ArrayRef<double> operands) {
  for (auto [tensor, number] : llvm::zip_equal(op->getOperands(), operands))
    if (!isFloat(tensor) && !isSmall(number))
      return std::nullopt;

  double a = operands.front();
  double b = operands.back();
  auto bits = [](double number) { return static_cast<int64_t>(number); };
  std::optional<double> exact =
      TypeSwitch<Operation *, std::optional<double>>(op)
          .Case([&](AddOp) { return a + b; })
          .Case([&](SubOp) { return a - b; })
          .Case([&](MulOp) { return a * b; })
          .Case([&](DivOp) { return a / b; })
          .Case([&](NegOp) { return -a; })
          .Case([&](AbsOp) { return std::abs(a); })
          .Case([&](SqrtOp) { return std::sqrt(a); })
          .Case([&](AndOp) { return bits(a) & bits(b); })
          .Case([&](OrOp) { return bits(a) | bits(b); })
          .Case([&](XorOp) { return bits(a) ^ bits(b); })
          .Case([&](CompareOp compare) { return holds(compare.getPredicate(), a, b); })
          .Case([&](SelectOp) { return a != 0 ? operands[1] : operands[2]; })
          .Case<CastOp, PinOp, UnpinOp>([&](auto) { return a; })
          .Default(std::nullopt);
  if (!exact)
    return std::nullopt;

  Type element = elementTypeOf(op->getResult(0));
  if (element.isF32())
    return static_cast<float>(*exact);
  if (isNarrow(element))
    return *exact == 0 ? exact : std::nullopt;
  if (element.isInteger(1))
    return *exact != 0;
  return isSmall(*exact) ? std::optional(std::trunc(*exact)) : std::nullopt;
}

} // namespace trainc
