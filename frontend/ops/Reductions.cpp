// Functions that combine the elements along some axes.
#include "frontend/ops/Table.h"

namespace trainc::frontend {
namespace {

/// Ascending. None and an empty list mean all axes, and a scalar has a dimension 0 to no effect.
Shape reducedAxes(const Arguments &args, Tensor x) {
  Shape dims = args.has("dim") ? args.integers("dim") : Shape();
  if (dims.empty() || (rankOf(x) == 0 && (dims == Shape{0} || dims == Shape{-1})))
    return allAxes(x);
  Shape axes = axesOf(x, dims);
  llvm::sort(axes);
  return axes;
}

using Reducer = Tensor (*)(Emitter &b, const Arguments &args, Tensor x, Sizes axes);

/// Handles the arguments that reductions share: `dim`, `keepdim` and `dtype`.
template <Reducer reducer>
Value reduction(Emitter &b, const Arguments &args) {
  Tensor x = args.tensor("input");
  x = b.castTo(x, dtypeArgument(args, dtypeOf(x)));
  Shape axes = reducedAxes(args, x);
  Tensor result = reducer(b, args, x, axes);
  result = b.castTo(result, dtypeArgument(args, dtypeOf(result)));
  if (!args.takes("keepdim") || !args.flag("keepdim"))
    return result;
  Shape kept(shapeOf(x));
  for (int64_t axis : axes)
    kept[axis] = 1;
  return b.reshape(result, kept);
}

Tensor requireFloats(const Arguments &args, Tensor x) {
  return isFloat(x) ? x : floatArgument(args, "input");
}

/// Integers and booleans are summed as i64.
Tensor widen(Emitter &b, Tensor x) { return b.castTo(x, std::max(dtypeOf(x), DType::I64)); }

template <Reduction kind>
Tensor accumulate(Emitter &b, const Arguments &, Tensor x, Sizes axes) {
  return b.reduceOver(kind, widen(b, x), axes);
}

template <Reduction kind>
Tensor extreme(Emitter &b, const Arguments &, Tensor x, Sizes axes) {
  Tensor numbers = b.castTo(x, std::max(dtypeOf(x), DType::I32));
  return b.castTo(b.reduceOver(kind, numbers, axes), dtypeOf(x));
}

Tensor countNonzero(Emitter &b, const Arguments &, Tensor x, Sizes axes) {
  return b.reduceOver(Reduction::Sum, widen(b, b.castTo(x, DType::Bool)), axes);
}

Tensor any(Emitter &b, const Arguments &args, Tensor x, Sizes axes) {
  return b.compare(Predicate::Ne, countNonzero(b, args, x, axes), 0.0);
}

Tensor all(Emitter &b, const Arguments &args, Tensor x, Sizes axes) {
  return b.logicalNot(any(b, args, b.logicalNot(b.castTo(x, DType::Bool)), axes));
}

Tensor mean(Emitter &b, const Arguments &args, Tensor x, Sizes axes) {
  if (args.has("dtype") && !isFloat(x))
    args.reject("dtype", "float32");
  return b.mean(requireFloats(args, x), axes);
}

Tensor deviations(Emitter &b, const Arguments &args, Tensor x, Sizes axes) {
  return b.sub(x, b.spread(mean(b, args, x, axes), shapeOf(x), axes));
}

double degreesOfFreedom(const Arguments &args, Tensor x, Sizes axes) {
  if (args.has("unbiased") && args.has("correction"))
    fail("'{0}' takes 'unbiased' or 'correction', but not both", args.function());
  double correction = args.has("correction") ? args.number("correction") : 1;
  if (args.has("unbiased") && !args.flag("unbiased"))
    correction = 0;
  double count = 1;
  for (int64_t axis : axes)
    count *= static_cast<double>(shapeOf(x)[axis]);
  return std::max(count - correction, 0.0);
}

Tensor variance(Emitter &b, const Arguments &args, Tensor x, Sizes axes) {
  if (args["dim"].is<bool>())
    fail("pass 'unbiased' to '{0}' by name", args.function());
  Tensor centered = deviations(b, args, x, axes);
  return b.div(b.reduceOver(Reduction::Sum, b.mul(centered, centered), axes),
               degreesOfFreedom(args, x, axes));
}

/// Like PyTorch's, it has the gradient 0 where it is 0.
Tensor standardDeviation(Emitter &b, const Arguments &args, Tensor x, Sizes axes) {
  Tensor squared = variance(b, args, x, axes);
  Tensor isZero = b.compare(Predicate::Eq, squared, 0.0);
  return b.select(isZero, 0.0, b.unary<nn::SqrtOp>(b.select(isZero, 1.0, squared)));
}

template <Reducer spread>
Value withMean(Emitter &b, const Arguments &args) {
  return b.heap.tuple({reduction<spread>(b, args), reduction<mean>(b, args)});
}

Tensor norm(Emitter &b, const Arguments &args, Tensor x, Sizes axes) {
  bool euclidean = !args.has("p") || args["p"].isSameAs(llvm::StringRef("fro"));
  return b.vectorNorm(requireFloats(args, x), euclidean ? 2 : args.number("p"), axes);
}

/// `linalg.norm` is a vector norm, unless it is given an order and two dimensions.
Tensor linalgNorm(Emitter &b, const Arguments &args, Tensor x, Sizes axes) {
  if (args.function() == "linalg.norm" && args.has("ord") && axes.size() > 1)
    fail("matrix norms are not supported; 'linalg.vector_norm' takes any dimensions");
  return b.vectorNorm(requireFloats(args, x), args.has("ord") ? args.number("ord") : 2, axes);
}

Value extremes(Emitter &b, const Arguments &args) {
  return b.heap.namedTuple({"min", "max"}, {reduction<extreme<Reduction::Min>>(b, args),
                                            reduction<extreme<Reduction::Max>>(b, args)});
}

Tensor logSumExp(Emitter &b, const Arguments &, Tensor x, Sizes axes) {
  x = b.toFloat(x);
  for (int64_t axis : llvm::reverse(axes))
    x = b.logSumExp(b.moveAxis(x, axis, rankOf(x) - 1));
  return x;
}

Value cumsum(Emitter &b, const Arguments &args) {
  Tensor x = args.tensor("input");
  int64_t axis = axisOf(x, args.integer("dim"));
  x = widen(b, b.castTo(x, dtypeArgument(args, dtypeOf(x))));
  Tensor sums = nn::CumsumOp::create(b, x.getType(), x, axis, false);
  return b.castTo(sums, dtypeArgument(args, dtypeOf(sums)));
}

/// A running `combine` along an axis, in steps that double the distance.
Tensor scan(Emitter &b, Tensor x, int64_t axis, llvm::StringRef combine) {
  int64_t size = shapeOf(x)[axis];
  for (int64_t distance = 1; distance < size; distance *= 2) {
    Tensor combined = b.call(combine, {b.slice(x, axis, 0, size - distance),
                                       b.slice(x, axis, distance, size - distance)});
    x = b.concat({b.slice(x, axis, 0, distance), combined}, axis);
  }
  return x;
}

Value cumprod(Emitter &b, const Arguments &args) {
  Tensor x = args.tensor("input");
  x = widen(b, b.castTo(x, dtypeArgument(args, dtypeOf(x))));
  return b.castTo(scan(b, x, axisOf(x, args.integer("dim")), "mul"),
                  dtypeArgument(args, dtypeOf(x)));
}

/// Among equal elements, the index is that of the last.
template <bool largest>
Value runningExtreme(Emitter &b, const Arguments &args) {
  Tensor x = args.tensor("input");
  int64_t axis = axisOf(x, args.integer("dim"));
  Tensor extremes = scan(b, b.detach(x), axis, largest ? "maximum" : "minimum");
  Tensor isRecord = b.binary<nn::OrOp>(b.compare(Predicate::Eq, x, extremes), b.isNan(x));
  Tensor indices = scan(b, b.select(isRecord, b.positions(shapeOf(x), axis), 0.0), axis, "maximum");
  return b.heap.namedTuple({"values", "indices"}, {b.gather(x, indices, axis, true), indices});
}

Value logCumSumExp(Emitter &b, const Arguments &args) {
  Tensor x = floatArgument(args, "input");
  return scan(b, x, axisOf(x, args.integer("dim")), "logaddexp");
}

} // namespace

void addReductions(OpTable &table) {
  using enum Form;
  using enum Reduction;
  table.add(Both, "sum(input, dim=None, keepdim=False, *, dtype=None)", reduction<accumulate<Sum>>);
  table.add(Both, "prod(input, dim=None, keepdim=False, *, dtype=None)",
            reduction<accumulate<Prod>>);
  table.add(Both, "mean(input, dim=None, keepdim=False, *, dtype=None)", reduction<mean>);
  table.add(Both, "amax(input, dim=None, keepdim=False)", reduction<extreme<Max>>);
  table.add(Both, "amin(input, dim=None, keepdim=False)", reduction<extreme<Min>>);
  table.add(Both, "aminmax(input, *, dim=None, keepdim=False)", extremes);
  table.add(Both, "any(input, dim=None, keepdim=False)", reduction<any>);
  table.add(Both, "all(input, dim=None, keepdim=False)", reduction<all>);
  table.add(Both, "count_nonzero(input, dim=None)", reduction<countNonzero>);
  table.add(Both, "var(input, dim=None, unbiased=None, keepdim=False, *, correction=None)",
            reduction<variance>);
  table.add(Both, "std(input, dim=None, unbiased=None, keepdim=False, *, correction=None)",
            reduction<standardDeviation>);
  table.add(Function, "var_mean(input, dim=None, unbiased=None, keepdim=False, *, correction=None)",
            withMean<variance>);
  table.add(Function, "std_mean(input, dim=None, unbiased=None, keepdim=False, *, correction=None)",
            withMean<standardDeviation>);
  table.add(Both, "norm(input, p='fro', dim=None, keepdim=False, *, dtype=None)", reduction<norm>);
  table.add(
      Function,
      "linalg.norm|linalg.vector_norm(input, ord=None, dim=None, keepdim=False, *, dtype=None)",
      reduction<linalgNorm>);
  table.add(Both, "logsumexp(input, dim, keepdim=False)", reduction<logSumExp>);
  table.add(Both, "cumsum(input, dim, *, dtype=None)", cumsum);
  table.add(Both, "cumprod(input, dim, *, dtype=None)", cumprod);
  table.add(Both, "cummax(input, dim)", runningExtreme<true>);
  table.add(Both, "cummin(input, dim)", runningExtreme<false>);
  table.add(Both, "logcumsumexp(input, dim)", logCumSumExp);
}

} // namespace trainc::frontend
