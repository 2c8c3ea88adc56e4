// `scaled_dot_product_attention`, from PyTorch's layout to that of `nn.attention`.
#include "frontend/ops/Table.h"

#include <cmath>

namespace trainc::frontend {
namespace {

/// The axes before the last two.
Sizes leadingOf(Tensor x) { return shapeOf(x).drop_back(2); }

int64_t headsOf(Tensor x) { return rankOf(x) > 2 ? leadingOf(x).back() : 1; }

void checkMatrices(Tensor query, Tensor key, Tensor value) {
  if (shapeOf(query).back() != shapeOf(key).back())
    failOn({query, key}, "the query has shape {0} and the key {1}, but they must end in one width",
           shapeText(query), shapeText(key));
  if (shapeOf(key).take_back(2).front() != shapeOf(value).take_back(2).front())
    failOn({key, value}, "the key has shape {0} and the value {1}, but they must have one length",
           shapeText(key), shapeText(value));
}

/// The leading axes of the result. A grouped key or value counts as one head here.
Shape leadingShape(Tensor query, llvm::ArrayRef<Tensor> others, bool grouped) {
  Shape leading(leadingOf(query));
  for (Tensor other : others) {
    Shape own(leadingOf(other));
    bool divides = !own.empty() && own.back() > 0 && headsOf(query) % own.back() == 0;
    if (grouped && !divides)
      failOn({query, other}, "{0} query heads cannot share {1} key or value heads evenly",
             headsOf(query), headsOf(other));
    if (grouped)
      own.back() = 1;
    std::optional<Shape> joint = broadcastShapes(leading, own);
    if (!joint)
      failOn({query, other},
             "the query has shape {0} and the key or value {1}, whose leading dimensions differ{2}",
             shapeText(query), shapeText(other),
             divides && !grouped ? "; for grouped heads, pass enable_gqa=True" : "");
    leading = *joint;
  }
  return leading;
}

/// Broadcasts to `leading`, and gives `[examples, heads, rows, columns]`. The first axis counts
/// examples, unless it is the only one and holds groups of heads.
Tensor withFourAxes(Emitter &b, Tensor x, Shape leading, bool firstIsHeads) {
  llvm::append_range(leading, shapeOf(x).take_back(2));
  x = b.convert(x, leading, DType::F32);
  if (firstIsHeads)
    x = b.unsqueeze(x, 0);
  return b.mergeAxes(x, 1, rankOf(x) - 2);
}

Tensor biasOf(Emitter &b, Tensor mask, Sizes scores) {
  if (dtypeOf(mask) == DType::Bool)
    mask = b.select(mask, 0.0, -std::numeric_limits<double>::infinity());
  else if (!isFloat(mask))
    failOn(mask, "'attn_mask' must hold booleans or floats; convert it with .bool()");
  return b.convertChecked(mask, scores, DType::F32, "attn_mask");
}

Value attention(Emitter &b, const Arguments &args) {
  Tensor query = floatArgument(args, "query");
  Tensor key = floatArgument(args, "key");
  Tensor value = floatArgument(args, "value");
  bool grouped = args.flag("enable_gqa");
  for (Tensor x : {query, key, value})
    requireRank(args, x, grouped ? 3 : 2);
  checkMatrices(query, key, value);
  Shape leading = leadingShape(query, {key, value}, grouped);

  // Keys and values keep their few heads, rather than being repeated for each query head.
  Shape keyLeading = leading;
  if (grouped || leading.size() > 1) {
    keyLeading.back() = std::max(headsOf(key), headsOf(value));
    if (headsOf(key) != headsOf(value) && std::min(headsOf(key), headsOf(value)) != 1)
      failOn({key, value}, "the key has {0} heads, but the value has {1}", headsOf(key),
             headsOf(value));
  }
  bool firstIsHeads = leading.empty() || (grouped && leading.size() == 1);
  auto arrange = [&](Tensor x, const Shape &itsLeading) {
    return b.moveAxis(withFourAxes(b, x, itsLeading, firstIsHeads), 1, 2);
  };
  nn::AttentionOperands operands;
  operands.query = arrange(query, leading);
  operands.key = arrange(key, keyLeading);
  operands.value = arrange(value, keyLeading);
  operands.scale = args.has("scale") ? args.number("scale") : 1 / std::sqrt(shapeOf(query).back());
  if (args.flag("is_causal"))
    operands.after = 0;
  if (args.has("softcap")) {
    operands.softCap = args.number("softcap");
    if (!std::isfinite(*operands.softCap) || *operands.softCap <= 0)
      args.reject("softcap", "positive and finite");
  }

  Sizes queries = shapeOf(operands.query);
  int64_t keys = shapeOf(operands.key)[1];
  Shape shape = leading;
  shape.append({queries[1], keys});
  if (args.has("attn_mask"))
    operands.bias =
        withFourAxes(b, biasOf(b, args.tensor("attn_mask"), shape), leading, firstIsHeads);
  if (double probability = probabilityArgument(args, "dropout_p"); probability > 0)
    operands.keep = b.dropoutMask({queries[0], queries[2], queries[1], keys}, probability);

  Tensor result = b.moveAxis(b.attention(operands).getResult(), 2, 1);
  shape.back() = shapeOf(value).back();
  return leading.size() == 2 ? result : b.reshape(result, shape);
}

} // namespace

void addAttention(OpTable &table) {
  table.add(Form::Function,
            "scaled_dot_product_attention(query, key, value, attn_mask=None, dropout_p=0.0, "
            "is_causal=False, scale=None, enable_gqa=False, *, softcap=None)",
            attention);
}

} // namespace trainc::frontend
