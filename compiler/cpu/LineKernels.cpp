// Kernels that go along an axis in order: scatters and running sums.
#include "compiler/codegen/Arithmetic.h"
#include "compiler/cpu/KernelEmitter.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace trainc;
using namespace trainc::cpu;
using namespace trainc::nn;

namespace {

/// A tensor as lines along one axis. A task is a vector of neighbouring lines, so no two tasks
/// touch one element, and each element's terms are added in the order of the axis.
class Lines {
public:
  /// The row-major index of a position on the current lines, were they `length` long.
  using Locate = function_ref<Index(const Index &position, int64_t length)>;
  using Body = function_ref<void(Int step, Locate)>;

  Lines(KernelEmitter &kernel, Value tensor, int64_t axis, bool useVectors)
      : kernel(kernel), outer(llvm::product_of(shapeOf(tensor).take_front(axis))),
        inner(llvm::product_of(shapeOf(tensor).drop_front(axis + 1))),
        width(useVectors ? inner : 1) {}

  void walk(int64_t steps, Body body) const {
    Code &code = kernel.code;
    int64_t bundles = inner / width;
    kernel.forGroups(vectorsIn(width), [&](Int group, Int first, Int end) {
      Index before = Index::variable(group / bundles, outer);
      Index after = Index::variable(group % bundles, bundles);
      code.loop(0, steps, [&](Int step) {
        kernel.evaluator.forVectors(width, first, end, [&](const Index &offset) {
          body(step, [&](const Index &position, int64_t length) {
            return (before * length + position) * inner + after + offset;
          });
        });
      });
    });
  }

  Work work(int64_t steps) const {
    int64_t tasks = outer * (inner / width) * vectorsIn(width);
    constexpr double perStep = 8;
    return {tasks, perStep * static_cast<double>(tasks) * static_cast<double>(steps)};
  }

private:
  KernelEmitter &kernel;
  int64_t outer, inner, width;
};

Value addLanes(Code &code, Value lhs, Value rhs) {
  if (lhs.getType() != rhs.getType())
    return emitCombine(code, Reduction::Sum, code.splat(lhs), code.splat(rhs));
  return emitCombine(code, Reduction::Sum, lhs, rhs);
}

} // namespace

Work trainc::cpu::emitScatterKernel(KernelEmitter &kernel, ScatterAddOp op) {
  Code &code = kernel.code;
  Evaluator &evaluator = kernel.evaluator;
  Pointer output = kernel.outputs.front();
  int64_t size = shapeOf(op)[op.getAxis()];
  int64_t count = shapeOf(op.getUpdates())[op.getAxis()];
  Lines lines(kernel, op, op.getAxis(), sharesIndices(op));

  Value needsBase = code.integer(code.getI1Type(), 1);
  if (isa<BlockArgument>(op.getBase()))
    needsBase = LLVM::ICmpOp::create(code, LLVM::ICmpPredicate::ne,
                                     evaluator.addressOf(resolveStrides(op.getBase())), output);
  code.when(needsBase, [&] {
    lines.walk(size, [&](Int step, Lines::Locate locate) {
      Index at = locate(Index::variable(step, size), size);
      evaluator.store(output, at, evaluator.evaluate(op.getBase(), at));
    });
  });

  lines.walk(count, [&](Int step, Lines::Locate locate) {
    Index from = locate(Index::variable(step, count), count);
    Index to = locate(clampedIndex(code, evaluator.evaluate(op.getIndices(), from), size), size);
    Value update = evaluator.evaluate(op.getUpdates(), from);
    evaluator.store(output, to, addLanes(code, evaluator.load(output, to), update));
  });
  return lines.work(size + count);
}

Work trainc::cpu::emitCumsumKernel(KernelEmitter &kernel, CumsumOp op) {
  Code &code = kernel.code;
  Evaluator &evaluator = kernel.evaluator;
  Pointer output = kernel.outputs.front();
  int64_t size = shapeOf(op)[op.getAxis()];
  Lines lines(kernel, op, op.getAxis(), /*useVectors=*/true);

  lines.walk(size, [&](Int step, Lines::Locate locate) {
    auto indexOf = [&](Int turn) {
      return locate(Index::variable(op.getReverse() ? code.number(size - 1) - turn : turn, size),
                    size);
    };
    Index at = indexOf(step);
    Value earlier = evaluator.load(output, indexOf((step - 1).max(0)));
    earlier = code.select(step.equals(0), code.constant(earlier.getType(), 0), earlier);
    evaluator.store(output, at, addLanes(code, earlier, evaluator.evaluate(op.getInput(), at)));
  });
  return lines.work(size);
}
