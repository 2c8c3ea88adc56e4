// Instructions that make predicates or choose by them.
#include "test/simulator/ptx/Floats.h"

#include <cmath>
#include <functional>

namespace trainc::simulator::ptx {
namespace {

Value invert(Decoder &d, Value condition) {
  return d.map<uint32_t(uint32_t)>(std::bit_not(), condition);
}

template <typename F>
Value compareWith(Decoder &d, Type type, F f, Value a, Value b) {
  auto compare = [&]<typename T>(T) { return d.map<bool(T, T)>(f, a, b); };
  return type.isFloat() ? forFloat(d, a, compare) : forInteger(type, compare);
}

Value compare(Decoder &d, Type type, std::string_view relation, Value a, Value b) {
  // An unordered relation is the opposite of an ordered one.
  static const std::map<std::string_view, std::string_view> opposites = {
      {"equ", "ne"}, {"neu", "eq"}, {"ltu", "ge"}, {"leu", "gt"},
      {"gtu", "le"}, {"geu", "lt"}, {"num", "nan"}};
  if (opposites.contains(relation))
    return invert(d, compare(d, type, opposites.at(relation), a, b));
  if (relation == "eq")
    return compareWith(d, type, std::equal_to(), a, b);
  if (relation == "ne")
    return compareWith(d, type, [](auto x, auto y) { return x < y || x > y; }, a, b);
  if (relation == "lt" || relation == "lo")
    return compareWith(d, type, std::less(), a, b);
  if (relation == "le" || relation == "ls")
    return compareWith(d, type, std::less_equal(), a, b);
  if (relation == "gt" || relation == "hi")
    return compareWith(d, type, std::less(), b, a);
  if (relation == "ge" || relation == "hs")
    return compareWith(d, type, std::less_equal(), b, a);
  if (relation == "nan")
    return compareWith(d, type, [](auto x, auto y) { return std::isunordered(x, y); }, a, b);
  throw Unsupported("the simulator does not know this comparison");
}

Value combine(Decoder &d, std::string_view logic, Value a, Value b) {
  using Logic = uint32_t(uint32_t, uint32_t);
  if (logic == "and")
    return d.map<Logic>(std::bit_and(), a, b);
  return logic == "or" ? d.map<Logic>(std::bit_or(), a, b) : d.map<Logic>(std::bit_xor(), a, b);
}

void decodeSetPredicate(Decoder &d) {
  std::string_view relation =
      d.takeOneOf({"eq", "ne", "lt", "le", "gt", "ge", "lo", "ls", "hi", "hs", "equ", "neu", "ltu",
                   "leu", "gtu", "geu", "num", "nan"});
  std::string_view logic = d.takeOneOf({"and", "or", "xor"});
  bool flushes = d.take("ftz");
  Type type = d.takeType();
  auto source = [&](size_t index, int half) {
    Value value = d.source(index, type);
    if (half == 1 && type.count == 2)
      value = d.extract(value, type.elementBits, 1);
    if (type.isFloat())
      value = widen(d, value, type.element());
    return flushes ? flushSubnormals(d, value, type.element()) : value;
  };
  // The second of two results is for the high halves, or else the opposite of the first.
  auto result = [&](int half) {
    Value holds = compare(d, type, relation, source(1, half), source(2, half));
    if (half == 1 && type.count == 1)
      holds = invert(d, holds);
    return logic.empty() ? holds : combine(d, logic, holds, d.source(3, predicate));
  };

  const Operand &results = d.operand(0);
  Value first = result(0);
  if (results.kind != Operand::List)
    return d.assign(first, predicate);
  d.assign(results.elements.back(), result(1), predicate);
  d.assign(results.elements.front(), first, predicate);
}

void decodeTest(Decoder &d) {
  std::string_view test =
      d.takeOneOf({"finite", "infinite", "number", "notanumber", "normal", "subnormal"});
  Value value = d.source(1, d.takeType());
  auto holds = [&](auto f) {
    return forFloat(d, value, [&]<typename T>(T) { return d.map<bool(T)>(f, value); });
  };
  Value result;
  if (test == "finite")
    result = holds([](auto x) { return std::isfinite(x); });
  else if (test == "infinite")
    result = holds([](auto x) { return std::isinf(x); });
  else if (test == "number")
    result = holds([](auto x) { return !std::isnan(x); });
  else if (test == "notanumber")
    result = holds([](auto x) { return std::isnan(x); });
  else if (test == "normal") // PTX counts zero as normal.
    result = holds([](auto x) { return std::isnormal(x) || x == 0; });
  else
    result = holds([](auto x) { return std::fpclassify(x) == FP_SUBNORMAL; });
  d.assign(result, predicate);
}

void decodeSelect(Decoder &d) {
  Type type = d.takeType();
  Value a = d.source(1, type), b = d.source(2, type), condition = d.source(3, predicate);
  auto select = [](auto x, auto y, int32_t c) { return c < 0 ? x : y; };
  d.assign(type.bits() == 64
               ? d.map<uint64_t(uint64_t, uint64_t, int32_t)>(select, a, b, condition)
               : d.map<uint32_t(uint32_t, uint32_t, int32_t)>(select, a, b, condition),
           type);
}

} // namespace

bool decodeComparison(Decoder &d) {
  if (d.opcode() == "setp")
    decodeSetPredicate(d);
  else if (d.opcode() == "testp")
    decodeTest(d);
  else if (d.opcode() == "selp")
    decodeSelect(d);
  else
    return false;
  return true;
}

} // namespace trainc::simulator::ptx
