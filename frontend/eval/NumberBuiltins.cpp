// Python's builtins for numbers, and the functions of its `math`.
#include "frontend/eval/Builtins.h"
#include "frontend/eval/Interpreter.h"
#include "frontend/eval/Python.h"

#include "llvm/ADT/StringExtras.h"

#include <cmath>
#include <numeric>

using llvm::StringRef;

namespace trainc::frontend {
namespace {

using Operator = ast::BinaryOperator;

double numberOf(const Arguments &args) {
  const Value &x = args["x"];
  if (const auto *tensor = x.as<Tensor>())
    failOn(*tensor,
           "'{0}' would need a tensor's value, which is not known while the model is "
           "compiled; .float() and .long() convert a tensor",
           args.function());
  if (!x.asNumber())
    fail("'{0}' cannot take {1}", args.function(), describe(x));
  return args.number("x");
}

Value finiteResult(const Arguments &args, double x, double result) {
  if (std::isfinite(x) && !std::isfinite(result))
    fail("{0}({1}) is not a finite real number", args.function(), formatFloat(x));
  return result;
}

template <double (*function)(double)>
Value real(Interpreter &, const Arguments &args) {
  double x = numberOf(args);
  return finiteResult(args, x, function(x));
}

template <double (*rounding)(double)>
Value whole(Interpreter &, const Arguments &args) {
  if (std::optional<int64_t> integer = args["x"].asInteger())
    return *integer;
  return checkedTruncate(rounding(numberOf(args)));
}

Value logarithm(Interpreter &, const Arguments &args) {
  double x = numberOf(args);
  return finiteResult(args, x,
                      std::log(x) / (args.has("base") ? std::log(args.number("base")) : 1));
}

Value round(Interpreter &in, const Arguments &args) {
  if (!args.has("ndigits"))
    return whole<std::nearbyint>(in, args);
  constexpr int64_t maxDigits = 300;
  int64_t digits = std::clamp(args.integer("ndigits"), -maxDigits, maxDigits);
  double x = numberOf(args);
  if (digits >= 0 && !args["x"].is<double>())
    return args["x"];
  // Decimal text rounds the exact value, where scaling it first would round twice.
  if (digits >= 0)
    return std::strtod(format(in.heap, x, "." + std::to_string(digits) + "f").c_str(), nullptr);
  double unit = std::pow(10.0, -digits);
  double rounded = std::nearbyint(x / unit) * unit;
  return args["x"].is<double>() ? Value(rounded) : Value(checkedTruncate(rounded));
}

Value absolute(Interpreter &, const Arguments &args) {
  if (std::optional<int64_t> integer = args["x"].asInteger())
    return *integer < 0 ? checkedSub(0, *integer) : *integer;
  return std::abs(numberOf(args));
}

Value toInteger(Interpreter &in, const Arguments &args) {
  if (!args["x"].is<StringRef>())
    return whole<std::trunc>(in, args);
  int64_t integer = 0;
  if (args.string("x").trim().getAsInteger(10, integer))
    fail("{0} is not an integer", describe(args["x"]));
  return integer;
}

Value toFloat(Interpreter &in, const Arguments &args) {
  if (!args["x"].is<StringRef>())
    return numberOf(args);
  StringRef text = args.string("x").trim();
  double number = 0;
  if (text.empty() || !llvm::to_float(text, number))
    fail("{0} is not a number", describe(args["x"]));
  return number;
}

Value power(Interpreter &in, const Arguments &args) {
  return in.applyBinary(Operator::Power, args["base"], args["exp"]);
}

Value divideWithRemainder(Interpreter &in, const Arguments &args) {
  return in.heap.tuple({in.applyBinary(Operator::FloorDivide, args["a"], args["b"]),
                        in.applyBinary(Operator::Modulo, args["a"], args["b"])});
}

Value greatestCommonDivisor(Interpreter &, const Arguments &args) {
  int64_t divisor = 0;
  for (int64_t integer : args.integers("integers"))
    divisor = std::gcd(divisor, integer < 0 ? checkedSub(0, integer) : integer);
  return divisor;
}

} // namespace

void addNumberBuiltins(BuiltinTable &table) {
  table.add("int(x=0)", toInteger);
  table.add("float(x=0.0)", toFloat);
  table.add("abs(x)", absolute);
  table.add("pow(base, exp)", power);
  table.add("divmod(a, b)", divideWithRemainder);
  table.add("gcd(*integers)", greatestCommonDivisor);
  table.add("round(x, ndigits=None)", round);
  table.add("floor(x)", whole<std::floor>);
  table.add("ceil(x)", whole<std::ceil>);
  table.add("trunc(x)", whole<std::trunc>);
  table.add("sqrt(x)", real<std::sqrt>);
  table.add("exp(x)", real<std::exp>);
  table.add("expm1(x)", real<std::expm1>);
  table.add("log(x, base=None)", logarithm);
  table.add("log2(x)", real<std::log2>);
  table.add("log10(x)", real<std::log10>);
  table.add("log1p(x)", real<std::log1p>);
  table.add("sin(x)", real<std::sin>);
  table.add("cos(x)", real<std::cos>);
  table.add("tan(x)", real<std::tan>);
  table.add("asin(x)", real<std::asin>);
  table.add("acos(x)", real<std::acos>);
  table.add("atan(x)", real<std::atan>);
  table.add("sinh(x)", real<std::sinh>);
  table.add("cosh(x)", real<std::cosh>);
  table.add("tanh(x)", real<std::tanh>);
  table.add("erf(x)", real<std::erf>);
  table.add("isnan(x)", [](Interpreter &, const Arguments &args) -> Value {
    return std::isnan(numberOf(args));
  });
  table.add("isinf(x)", [](Interpreter &, const Arguments &args) -> Value {
    return std::isinf(numberOf(args));
  });
}

} // namespace trainc::frontend
