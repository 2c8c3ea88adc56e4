#include "compiler/fusion/Kernel.h"

#include "compiler/support/Layout.h"
#include "dialects/fp8/Ops.h"
#include "dialects/library/Ops.h"

#include "mlir/IR/BuiltinOps.h"

using namespace mlir;
using namespace trainc::nn;

namespace trainc {

SmallVector<func::FuncOp> kernelsOf(ModuleOp module) {
  return llvm::filter_to_vector(module.getOps<func::FuncOp>(), [](func::FuncOp function) {
    return function->hasAttr(kernelAttrName);
  });
}

func::FuncOp createKernel(Location location, StringRef name, FunctionType type) {
  auto kernel = func::FuncOp::create(location, name, type);
  kernel.setPrivate();
  kernel->setAttr(kernelAttrName, UnitAttr::get(type.getContext()));
  kernel.addEntryBlock();
  return kernel;
}

func::FuncOp createCopyKernel(Location location, Type tensor) {
  func::FuncOp kernel =
      createKernel(location, "copy$state", FunctionType::get(tensor.getContext(), tensor, tensor));
  auto b = OpBuilder::atBlockEnd(&kernel.front());
  func::ReturnOp::create(b, location, kernel.getArguments());
  return kernel;
}

bool isTiledTranspose(Operation *op) {
  return isa<fp8::TransposeOp>(op) && llvm::all_of(shapeOf(op->getResult(0)), [](int64_t size) {
           return size % fp8::alignmentFor(fp8::Scaling::Tensor) == 0;
         });
}

bool isAnchor(Operation *op) {
  return lib::isCall(op) || isa<MatmulOp, AttentionOp, AttentionGradOp, ConcatOp, ScatterAddOp,
                                CumsumOp, fp8::TransposeOp>(op);
}

Operation *anchorOf(func::FuncOp kernel) {
  for (Operation &op : kernel.front())
    if (isAnchor(&op))
      return &op;
  return nullptr;
}

int64_t rowsOf(func::FuncOp kernel) {
  auto rows = kernel->getAttrOfType<IntegerAttr>(kernelRowsAttrName);
  return rows ? rows.getInt() : 0;
}

/// Whether each element of `argument` is read only on the way to the outputs' elements at its own
/// position, or by the reduction of its own row.
static bool isReadInPlace(Value argument) {
  SetVector<Value> reached;
  reached.insert(argument);
  for (size_t next = 0; next < reached.size(); ++next) {
    for (OpOperand &use : reached[next].getUses()) {
      Operation *user = use.getOwner();
      if (user->hasTrait<Pointwise>() || isa<ReshapeOp>(user))
        reached.insert(user->getResult(0));
      else if (!isa<func::ReturnOp>(user) && !isRowReduction(user))
        return false;
    }
  }
  return true;
}

bool canOverwrite(func::FuncOp kernel, unsigned argument, unsigned result) {
  Value input = kernel.getArgument(argument);
  auto output = cast<RankedTensorType>(kernel.getResultTypes()[result]);
  if (elementCount(input) != output.getNumElements() ||
      elementTypeOf(input) != output.getElementType())
    return false;
  Operation *anchor = anchorOf(kernel);
  if (auto scatter = dyn_cast_if_present<ScatterAddOp>(anchor))
    return scatter.getBase() == input && input.hasOneUse();
  if (auto gemm = dyn_cast_if_present<lib::GemmOp>(anchor))
    return gemm.getAddend() == input && input.hasOneUse();
  return (!anchor || isa<MatmulOp>(anchor)) && isReadInPlace(input);
}

} // namespace trainc
