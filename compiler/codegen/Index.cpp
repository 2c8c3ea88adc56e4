#include "compiler/codegen/Index.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;

namespace trainc::codegen {

bool Index::Term::isUniform() const { return value && !isa<VectorType>(value.getType()); }

Index Index::variable(Value value, int64_t bound) {
  Index index(value ? getConstantIntValue(value).value_or(0) : 0);
  if (bound > 1 && !(value && getConstantIntValue(value)))
    index.terms.push_back({value, 1, bound});
  return index;
}

Index Index::lane(int64_t active) { return variable({}, active); }

Index Index::operator+(const Index &other) const {
  Index sum = *this;
  sum.constant += other.constant;
  sum.terms.append(other.terms);
  return sum;
}

Index Index::operator*(int64_t factor) const {
  if (factor == 0)
    return 0;
  Index product = *this;
  product.constant *= factor;
  for (Term &term : product.terms)
    term.factor *= factor;
  return product;
}

int64_t Index::largest() const {
  int64_t sum = constant;
  for (const Term &term : terms)
    sum += term.factor * (term.bound - 1);
  return sum;
}

std::pair<Index, Index> Index::split(int64_t unit) const {
  Index high(constant / unit);
  Index low(constant % unit);
  for (const Term &term : terms) {
    if (term.factor % unit == 0)
      high.terms.push_back({term.value, term.factor / unit, term.bound});
    else
      low.terms.push_back(term);
  }
  return {high, low};
}

std::pair<Index, Index> Index::divide(Code &code, int64_t divisor) const {
  auto [quotient, rest] = split(divisor);
  if (rest.largest() < divisor)
    return {quotient, rest};

  // The small terms, the lane among them, stay out of the division if they never carry into a unit
  // that divides both the divisor and the other terms.
  int64_t unit = 1;
  for (const Term &term : rest.terms) {
    int64_t candidate = std::gcd(term.factor, divisor);
    if (candidate > unit && rest.split(candidate).second.largest() < candidate)
      unit = candidate;
  }
  auto [units, small] = rest.split(unit);
  int64_t unitsInDivisor = divisor / unit;
  Value dividend = units.materialize(code);
  Value by = code.integer(dividend.getType(), unitsInDivisor);
  Index carried =
      variable(arith::DivUIOp::create(code, dividend, by), units.largest() / unitsInDivisor + 1);
  Index left = variable(arith::RemUIOp::create(code, dividend, by), unitsInDivisor);
  return {quotient + carried, left * unit + small};
}

Index Index::restride(Code &code, ArrayRef<Run> runs) const {
  Index offset;
  Index outer = *this;
  for (const Run &run : runs) {
    if (&run == &runs.back())
      return offset + outer * run.stride;
    auto [quotient, position] = outer.divide(code, run.size);
    offset = offset + position * run.stride;
    outer = quotient;
  }
  return offset;
}

bool Index::isUniform() const {
  return llvm::all_of(terms, [](const Term &term) { return term.isUniform(); });
}

bool Index::isConsecutive() const {
  auto varying = llvm::filter_to_vector(terms, [](const Term &term) { return !term.isUniform(); });
  return varying.size() == 1 && !varying.front().value && varying.front().factor == 1;
}

Int Index::first(Code &code) const {
  Int sum = code.number(constant);
  for (const Term &term : terms)
    if (term.isUniform())
      sum = sum + Int(code, term.value) * term.factor;
  return sum;
}

int64_t Index::factorOfFirst() const {
  int64_t factor = constant;
  for (const Term &term : terms)
    if (term.isUniform())
      factor = std::gcd(factor, term.factor);
  return factor;
}

Value Index::materialize(Code &code) const {
  Value sum = first(code);
  for (const Term &term : terms) {
    if (term.isUniform())
      continue;
    Value varying = term.value ? term.value : code.laneNumbers(code.getI64Type());
    Value scaled =
        code.createOrFold<arith::MulIOp>(varying, code.integer(varying.getType(), term.factor));
    sum = arith::AddIOp::create(code, code.splat(sum), scaled);
  }
  return sum;
}

} // namespace trainc::codegen
