// The functions behind layers: embeddings, norms, distances and dropout.
#include "frontend/ops/Table.h"

using llvm::StringRef;

namespace trainc::frontend {
namespace {

Value embedding(Emitter &b, const Arguments &args) {
  Tensor ids = indexArgument(args, "input");
  Tensor weight = floatArgument(args, "weight");
  requireRank(args, weight, 2, 2);
  Tensor vectors = b.indexSelect(weight, 0, ids);
  if (!args.has("padding_idx"))
    return vectors;
  int64_t rows = shapeOf(weight).front();
  int64_t padding = args.integer("padding_idx");
  if (padding < -rows || padding >= rows)
    fail("'padding_idx' is {0}, but the embedding has {1}", padding, countOf(rows, "row"));
  Tensor isPadding = b.compare(Predicate::Eq, ids, static_cast<double>(floorMod(padding, rows)));
  Tensor mask = b.spread(isPadding, shapeOf(vectors), rankOf(ids));
  return b.select(mask, b.detach(vectors), vectors);
}

/// Normalises over the axes from `first` on.
Tensor normalizeFrom(Emitter &b, Tensor x, int64_t first, double epsilon, bool centered) {
  Tensor rows = b.mergeAxes(x, first, rankOf(x));
  Tensor result = nn::NormalizeOp::create(b, rows.getType(), rows, b.getF64FloatAttr(epsilon),
                                          centered ? b.getUnitAttr() : mlir::UnitAttr());
  return rows == x ? result : b.reshape(result, shapeOf(x));
}

/// Applies the arguments `weight` and `bias`, which have shape `sizes` and lie from `axis` on.
Tensor scaleAndShift(Emitter &b, const Arguments &args, Tensor x, Sizes sizes, int64_t axis) {
  auto spread = [&](StringRef name) {
    Tensor factor = floatArgument(args, name);
    if (shapeOf(factor) != sizes)
      failOn(factor, "'{0}' of '{1}' must have shape {2}, but has {3}", name, args.function(),
             formatShape(sizes), shapeText(factor));
    Shape padded(rankOf(x), 1);
    llvm::copy(sizes, padded.begin() + axis);
    return b.broadcast(b.reshape(factor, padded), shapeOf(x));
  };
  if (args.has("weight"))
    x = b.mul(x, spread("weight"));
  return args.has("bias") ? b.add(x, spread("bias")) : x;
}

template <bool centered>
Value layerNorm(Emitter &b, const Arguments &args) {
  Tensor x = floatArgument(args, "input");
  Shape sizes = shapeArgument(args, "normalized_shape");
  if (sizes.empty())
    args.reject("normalized_shape", "at least one size");
  requireFeatures(x, args.has("weight") ? args.tensor("weight") : Tensor(), sizes);
  int64_t first = rankOf(x) - std::ssize(sizes);
  double epsilon =
      centered || args.has("eps") ? args.number("eps") : std::numeric_limits<float>::epsilon();
  return scaleAndShift(b, args, normalizeFrom(b, x, first, epsilon, centered), sizes, first);
}

Tensor normalizeGroups(Emitter &b, const Arguments &args, Tensor x, int64_t groups) {
  Sizes shape = shapeOf(x);
  if (groups < 1 || shape[1] % groups != 0)
    failOn(x, "cannot cut the {0} channels of the shape {1} into {2} groups", shape[1],
           shapeText(x), groups);
  Tensor grouped = b.reshape(x, {shape[0], groups, sizeProduct(shape.drop_front()) / groups});
  Tensor normalized = normalizeFrom(b, grouped, 2, args.number("eps"), true);
  return scaleAndShift(b, args, b.reshape(normalized, shape), shape[1], 1);
}

Value groupNorm(Emitter &b, const Arguments &args) {
  Tensor x = floatArgument(args, "input");
  requireRank(args, x, 2);
  return normalizeGroups(b, args, x, args.integer("num_groups"));
}

Value instanceNorm(Emitter &b, const Arguments &args) {
  Tensor x = floatArgument(args, "input");
  requireRank(args, x, 3);
  return normalizeGroups(b, args, x, shapeOf(x)[1]);
}

/// The argument `name`, which holds a number for each channel of `x`; null for None.
Tensor channelArgument(const Arguments &args, StringRef name, Tensor x) {
  if (!args.has(name))
    return {};
  Tensor vector = floatArgument(args, name);
  if (shapeOf(vector) != Sizes(shapeOf(x)[1]))
    failOn({x, vector}, "'{0}' has shape {1}, but the input of '{2}' has {3} in its shape {4}",
           name, shapeText(vector), args.function(), countOf(shapeOf(x)[1], "channel"),
           shapeText(x));
  return vector;
}

Tensor normalizeByBatch(Emitter &b, const Arguments &args, Tensor x, Tensor mean, Tensor variance) {
  Tensor count = args.has("num_batches_tracked") ? args.tensor("num_batches_tracked") : Tensor();
  if (count && (!mean || rankOf(count) != 0 || dtypeOf(count) != DType::I64))
    args.reject("num_batches_tracked", "an i64 scalar, beside running statistics");
  for (Tensor running : {mean, variance, count})
    if (running && !running.getDefiningOp<nn::ReadOp>())
      failOn(running, "in training, the running statistics of 'batch_norm' must be buffers");
  return nn::BatchNormOp::create(b, x.getType(), x, mean, variance, count,
                                 b.getF64FloatAttr(args.number("eps")),
                                 b.getF64FloatAttr(probabilityArgument(args, "momentum")));
}

Value batchNorm(Emitter &b, const Arguments &args) {
  Tensor x = floatArgument(args, "input");
  requireRank(args, x, 2);
  Tensor mean = channelArgument(args, "running_mean", x);
  Tensor variance = channelArgument(args, "running_var", x);
  if (!mean != !variance || (!mean && !args.flag("training")))
    fail("'batch_norm' needs both 'running_mean' and 'running_var'; in training it may have "
         "neither");
  Sizes shape = shapeOf(x);
  if (args.flag("training"))
    return scaleAndShift(b, args, normalizeByBatch(b, args, x, mean, variance), shape[1], 1);
  Tensor factor = b.unary<nn::RsqrtOp>(b.add(variance, args.number("eps")));
  Tensor centered = b.sub(x, b.layAlong(mean, shape, 1));
  return scaleAndShift(b, args, b.mul(centered, b.layAlong(factor, shape, 1)), shape[1], 1);
}

Tensor toUnitLength(Emitter &b, Tensor x, double order, Sizes dims, double epsilon) {
  Shape axes = axesOf(x, dims);
  llvm::sort(axes);
  return b.div(x, b.spread(b.clampMin(b.vectorNorm(x, order, axes), epsilon), shapeOf(x), axes));
}

Value normalize(Emitter &b, const Arguments &args) {
  return toUnitLength(b, floatArgument(args, "input"), args.number("p"), args.integers("dim"),
                      args.number("eps"));
}

Value cosineSimilarity(Emitter &b, const Arguments &args) {
  auto both = b.unify({floatArgument(args, "x1"), floatArgument(args, "x2")});
  int64_t axis = axisOf(both[0], args.integer("dim"));
  for (Tensor &side : both)
    side = toUnitLength(b, side, 2, axis, args.number("eps"));
  return b.sum(b.mul(both[0], both[1]), axis);
}

Value pairwiseDistance(Emitter &b, const Arguments &args) {
  Tensor difference = b.combine<nn::SubOp>(floatArgument(args, "x1"), floatArgument(args, "x2"));
  return b.call("norm", {b.add(difference, args.number("eps")), args["p"], -1, args["keepdim"]});
}

Value cdist(Emitter &b, const Arguments &args) {
  Tensor x = floatArgument(args, "x1");
  Tensor y = floatArgument(args, "x2");
  requireRank(args, x, 2);
  requireRank(args, y, 2);
  requireFeatures(x, y, shapeOf(y).take_back());
  Tensor rows = b.unsqueeze(x, rankOf(x) - 1);
  Tensor difference = b.combine<nn::SubOp>(rows, b.unsqueeze(y, rankOf(y) - 2));
  return b.vectorNorm(difference, args.number("p"), rankOf(difference) - 1);
}

/// One draw covers the last `sharedAxes` axes.
template <int64_t sharedAxes>
Value dropout(Emitter &b, const Arguments &args) {
  Tensor x = floatArgument(args, "input");
  requireRank(args, x, sharedAxes == 0 ? 0 : sharedAxes + 1);
  double probability = probabilityArgument(args, "p");
  Shape maskShape(shapeOf(x).drop_back(sharedAxes));
  maskShape.append(sharedAxes, 1);
  return args.flag("training") ? b.dropout(x, probability, maskShape) : x;
}

} // namespace

void addLayers(OpTable &table) {
  using enum Form;
  table.add(Function, "embedding(input, weight, padding_idx=None)", embedding);
  table.add(Function, "layer_norm(input, normalized_shape, weight=None, bias=None, eps=1e-5)",
            layerNorm<true>);
  table.add(Function, "rms_norm(input, normalized_shape, weight=None, eps=None)", layerNorm<false>);
  table.add(Function, "group_norm(input, num_groups, weight=None, bias=None, eps=1e-5)", groupNorm);
  table.add(Function, "instance_norm(input, *, weight=None, bias=None, eps=1e-5)", instanceNorm);
  table.add(Function,
            "batch_norm(input, running_mean, running_var, weight=None, bias=None, training=False, "
            "momentum=0.1, eps=1e-5, *, num_batches_tracked=None)",
            batchNorm);
  table.add(Function, "normalize(input, p=2.0, dim=1, eps=1e-12)", normalize);
  table.add(Function, "cosine_similarity(x1, x2, dim=1, eps=1e-8)", cosineSimilarity);
  table.add(Function, "pairwise_distance(x1, x2, p=2.0, eps=1e-6, keepdim=False)",
            pairwiseDistance);
  table.add(Function, "cdist(x1, x2, p=2.0)", cdist);
  table.add(Function, "dropout(input, p=0.5, training=True, inplace=False)", dropout<0>);
  table.add(Function, "dropout1d(input, p=0.5, training=True, inplace=False)", dropout<1>);
  table.add(Function, "dropout2d(input, p=0.5, training=True, inplace=False)", dropout<2>);
  table.add(Function, "dropout3d(input, p=0.5, training=True, inplace=False)", dropout<3>);
}

} // namespace trainc::frontend
