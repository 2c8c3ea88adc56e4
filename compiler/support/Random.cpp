#include "compiler/support/Random.h"

#include <numbers>

using namespace mlir;
using namespace trainc::nn;

namespace trainc {

Value deriveKey(TensorBuilder &b, Value key, int64_t stream) {
  // As a literal, the stream is an argument, and all streams share one kernel.
  Value number = LiteralOp::create(b, DenseElementsAttr::get(typeOf(key), stream));
  return b.binary<HashOp>(key, number);
}

static Value drawUniform(TensorBuilder &b, Value key, Value counters) {
  constexpr double levels = 1 << 24; // As many as f32 holds exactly.
  Value bits = b.binary<HashOp>(b.broadcast(key, shapeOf(counters)), counters);
  Value level = b.binary<AndOp>(b.cast(bits, b.getI32Type()), levels - 1);
  return b.mul(b.cast(level, b.getF32Type()), 1 / levels);
}

Value drawRandom(TensorBuilder &b, Distribution distribution, Value key, Value counters) {
  Value uniform = drawUniform(b, key, counters);
  if (distribution == Distribution::Uniform)
    return uniform;
  // The Box-Muller transform. The second draw takes the negative counters.
  Value turn = drawUniform(b, key, b.sub(-1.0, counters));
  Value radius = b.unary<SqrtOp>(b.mul(b.unary<LogOp>(b.sub(1.0, uniform)), -2.0));
  return b.mul(radius, b.unary<CosOp>(b.mul(turn, 2 * std::numbers::pi)));
}

} // namespace trainc
