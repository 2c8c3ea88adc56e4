#include "compiler/cuda/LibraryLayouts.h"

#include "compiler/schedule/Describe.h"
#include "compiler/support/Layout.h"
#include "dialects/library/Ops.h"

using namespace mlir;
using namespace trainc::nn;

namespace trainc::cuda {

static constexpr int64_t vectorBytes = 16;

std::optional<runtime::Matrix> matrixLayout(Value tensor) {
  ArrayRef<int64_t> shape = shapeOf(tensor);
  Shape strides = resolveStrides(tensor).strides;
  SmallVector<Run> batches = runsOf(shape.drop_back(2), ArrayRef(strides).drop_back(2));
  if (batches.size() > 1)
    return std::nullopt;

  for (bool transposed : {false, true}) {
    size_t inner = shape.size() - (transposed ? 2 : 1);
    size_t outer = shape.size() - (transposed ? 1 : 2);
    int64_t rowStride = shape[outer] == 1 ? shape[inner] : strides[outer];
    if ((shape[inner] == 1 || strides[inner] == 1) && rowStride >= shape[inner])
      return runtime::Matrix{.type = runtimeType(elementTypeOf(tensor)),
                             .transposed = transposed,
                             .rowStride = rowStride,
                             .batchStride = batches.empty() ? 0 : batches.front().stride};
  }
  return std::nullopt;
}

std::optional<runtime::HeadStrides> headLayout(Value tensor) {
  ArrayRef<int64_t> shape = shapeOf(tensor);
  Shape strides = resolveStrides(tensor).strides;
  if (strides.back() != 1)
    return std::nullopt;
  for (int64_t axis : {2, 1, 0}) {
    // Any stride would do for an axis of one, but cuDNN looks at it.
    if (shape[axis] == 1)
      strides[axis] = shape[axis + 1] * strides[axis + 1];
    if (strides[axis] == 0 ||
        strides[axis] * elementBytes(elementTypeOf(tensor)) % vectorBytes != 0)
      return std::nullopt;
  }
  return runtime::HeadStrides{strides[0], strides[1], strides[2]};
}

static bool isFactor(OpOperand &operand) {
  return isa<lib::GemmOp>(operand.getOwner()) && operand.getOperandNumber() < 2;
}

int64_t requiredAlignment(OpOperand &operand) {
  auto gemm = dyn_cast<lib::GemmOp>(operand.getOwner());
  bool isWideMatrix = gemm && !elementTypeOf(gemm.getLhs()).isFloat(8) &&
                      (isFactor(operand) || operand.get() == gemm.getAddend());
  return isWideMatrix ? elementBytes(elementTypeOf(operand.get())) : vectorBytes;
}

int64_t byteOffsetOf(Value tensor) {
  return resolveStrides(tensor).offset * elementBytes(elementTypeOf(tensor));
}

static bool isDense(Value tensor) {
  SmallVector<Run> runs = runsOf(shapeOf(tensor), resolveStrides(tensor).strides);
  return runs.empty() || (runs.size() == 1 && runs.front().stride == 1);
}

bool isReadable(OpOperand &operand) {
  Value tensor = operand.get();
  if (byteOffsetOf(tensor) % requiredAlignment(operand) != 0)
    return false;
  if (!isa<lib::GemmOp>(operand.getOwner()) && isNarrow(tensor))
    return headLayout(tensor).has_value();
  if (!isFactor(operand))
    return isDense(tensor);
  std::optional<runtime::Matrix> matrix = matrixLayout(tensor);
  if (!matrix || !elementTypeOf(tensor).isFloat(8))
    return matrix.has_value();
  return matrix->transposed == (operand.getOperandNumber() == 1) &&
         matrix->rowStride % vectorBytes == 0;
}

} // namespace trainc::cuda
