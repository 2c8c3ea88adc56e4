#include "compiler/schedule/Lifetimes.h"

#include "dialects/nn/Ops.h"

using namespace mlir;

namespace trainc {

int64_t alignedBytes(ShapedType type) {
  return llvm::divideCeilSigned(nn::byteSize(type), rt::bufferAlignment) * rt::bufferAlignment;
}

SmallVector<Lifetime> lifetimesOf(func::FuncOp function) {
  SmallVector<Lifetime> lifetimes;
  DenseMap<Operation *, size_t> positions;
  int64_t time = 0;
  for (rt::LaunchOp launch : function.getOps<rt::LaunchOp>()) {
    for (Value operand : launch.getOperands()) {
      auto buffer = rt::underlyingBuffer(operand).first.getDefiningOp<rt::AllocOp>();
      if (!buffer)
        continue;
      auto [position, isNew] = positions.try_emplace(buffer, lifetimes.size());
      if (isNew)
        lifetimes.push_back({buffer, alignedBytes(buffer.getType()), time, time});
      lifetimes[position->second].last = time;
    }
    ++time;
  }
  return lifetimes;
}

} // namespace trainc
