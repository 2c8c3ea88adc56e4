#include "compiler/shard/Shards.h"

#include "dialects/fp8/Ops.h"

using namespace mlir;
using namespace trainc::nn;

namespace trainc {

dist::StartOp RankGroup::start(TensorBuilder &b, dist::Collective kind, ValueRange inputs,
                               std::optional<int64_t> bucket) const {
  return dist::StartOp::create(b, mesh, kind, axes, inputs, bucket);
}

Value RankGroup::run(TensorBuilder &b, dist::Collective kind, Value input, int64_t bucket) const {
  input = flatten(b, input);
  return size() == 1 ? input : dist::WaitOp::create(b, start(b, kind, input, bucket)).getResult(0);
}

Value RankGroup::maximum(TensorBuilder &b, Value amax, int64_t bucket) const {
  // NCCL's maximum would drop a NaN.
  Value number = b.select(b.compare(Predicate::Eq, amax, amax), amax, HUGE_VAL);
  return b.reshape(run(b, dist::Collective::AllReduceMax, number, bucket), shapeOf(amax));
}

Value flatten(TensorBuilder &b, Value tensor, int64_t length) {
  int64_t count = elementCount(tensor);
  Value vector = rankOf(tensor) == 1 ? tensor : b.reshape(tensor, count);
  if (length <= count)
    return vector;
  return b.concat({vector, b.fill(length - count, elementTypeOf(tensor), 0)}, 0);
}

Value unflatten(TensorBuilder &b, Value vector, ArrayRef<int64_t> shape) {
  if (int64_t count = llvm::product_of(shape); count < elementCount(vector))
    vector = b.slice(vector, 0, 0, count);
  return shapeOf(vector) == shape ? vector : b.reshape(vector, shape);
}

int64_t normBlock(int64_t count) {
  // Small blocks keep the padding of each shard small, and large ones the sums to gather few.
  constexpr uint64_t blocks = 1024;
  return std::clamp<int64_t>(static_cast<int64_t>(llvm::bit_floor(count / blocks)), 16, 4096);
}

bool worksOnShards(Operation *op) {
  if (auto cast = dyn_cast<fp8::CastOp>(op))
    return elementCount(cast.getScale()) == 1;
  return op->hasTrait<Pointwise>() || isa<ReshapeOp>(op);
}

int64_t Visits::next(int64_t unit) {
  if (unit != latest.unit) {
    std::swap(latest, previous);
    if (unit != latest.unit)
      latest = {unit, count++};
  }
  return latest.number;
}

} // namespace trainc
