#include "compiler/cuda/KernelEmitter.h"
#include "compiler/cuda/Passes.h"
#include "compiler/fusion/Kernel.h"
#include "compiler/support/Layout.h"
#include "dialects/library/Ops.h"
#include "dialects/rt/Ops.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

namespace trainc::cuda {
#define GEN_PASS_DEF_GENERATECUDAKERNELS
#include "compiler/cuda/Passes.h.inc"
} // namespace trainc::cuda

using namespace mlir;
using namespace trainc;
using namespace trainc::cuda;

namespace {

/// What holds for one address that a kernel takes, in all its launches.
struct AddressFacts {
  int64_t alignment = rt::bufferAlignment;
  bool isOnlyRead = true;
  bool isFirstOutput = true;
};
using KernelFacts = SmallVector<AddressFacts>;

DenseMap<StringRef, KernelFacts> collectFacts(ModuleOp module) {
  DenseMap<StringRef, KernelFacts> kernels;
  module.walk([&](rt::LaunchOp launch) {
    KernelFacts &all = kernels[launch.getKernel()];
    all.resize(launch->getNumOperands());
    auto outputs = llvm::map_to_vector(launch.getOutputs(), rt::underlyingBuffer);
    for (auto [operand, facts] : llvm::zip(launch->getOperands(), all)) {
      auto place = rt::underlyingBuffer(operand);
      facts.alignment = std::gcd(facts.alignment, place.second);
      facts.isOnlyRead &= !llvm::is_contained(llvm::make_first_range(outputs), place.first);
      facts.isFirstOutput &= place == outputs.front();
    }
  });
  return kernels;
}

runtime::Grid emitBody(KernelEmitter &kernel) {
  Operation *anchor = anchorOf(kernel.source);
  if (llvm::any_of(kernel.source.getOps<nn::ReduceOp>(), isRowReduction))
    return emitRowKernel(kernel);
  if (!anchor || isa<nn::ConcatOp>(anchor))
    return emitFlatKernel(kernel);
  return TypeSwitch<Operation *, runtime::Grid>(anchor)
      .Case([&](fp8::TransposeOp op) { return emitTransposeKernel(kernel, op); })
      .Case([&](nn::ScatterAddOp op) { return emitScatterKernel(kernel, op); })
      .Case([&](nn::CumsumOp op) { return emitCumsumKernel(kernel, op); })
      .DefaultUnreachable("an anchor has no generator");
}

LogicalResult generate(func::FuncOp source, KernelFacts facts, SymbolTable &symbols) {
  constexpr unsigned globalSpace = 1;
  CudaCode code(source.getLoc(), symbols, source.getName());
  SmallVector<Type> tensors(source.getArgumentTypes());
  llvm::append_range(tensors, source.getResultTypes());
  facts.resize(tensors.size());
  SmallVector<Type> addresses(tensors.size(),
                              LLVM::LLVMPointerType::get(code.getContext(), globalSpace));
  auto function =
      gpu::GPUFuncOp::create(code, source.getName(), code.getFunctionType(addresses, {}));
  function->setAttr(gpu::GPUDialect::getKernelFuncAttrName(), code.getUnitAttr());
  symbols.insert(function);
  code.setInsertionPointToStart(&function.front());

  SmallVector<Pointer> pointers;
  Value overwritten;
  for (auto [number, tensor] : llvm::enumerate(tensors)) {
    Type element = getElementTypeOrSelf(tensor);
    pointers.emplace_back(code, function.getArgument(number), element,
                          facts[number].alignment / nn::elementBytes(element));
    if (number >= source.getNumArguments())
      continue;
    if (facts[number].isFirstOutput)
      overwritten = source.getArgument(number);
    if (facts[number].isOnlyRead)
      for (StringRef name :
           {LLVM::LLVMDialect::getNoAliasAttrName(), LLVM::LLVMDialect::getReadonlyAttrName()})
        function.setArgAttr(number, name, code.getUnitAttr());
  }

  auto asInt = [&](Value index) {
    return Int(code, arith::IndexCastUIOp::create(code, code.getI64Type(), index));
  };
  ArrayRef<Pointer> inputs = ArrayRef(pointers).take_front(source.getNumArguments());
  Evaluator evaluator(code, llvm::to_vector(inputs));
  KernelEmitter kernel{source,
                       code,
                       evaluator,
                       llvm::to_vector(ArrayRef(pointers).drop_front(inputs.size())),
                       overwritten,
                       asInt(gpu::BlockIdOp::create(code, gpu::Dimension::x)),
                       asInt(gpu::ThreadIdOp::create(code, gpu::Dimension::x))};
  runtime::Grid grid = emitBody(kernel);
  gpu::ReturnOp::create(code);

  if (grid.blocks > INT32_MAX)
    return source.emitError() << "a kernel needs " << grid.blocks
                              << " blocks, more than a grid has";
  auto alongX = [&](int64_t size) {
    return code.getDenseI32ArrayAttr({static_cast<int32_t>(size), 1, 1});
  };
  function.setKnownGridSizeAttr(alongX(grid.blocks));
  function.setKnownBlockSizeAttr(alongX(grid.threads));
  // Otherwise ptxas spills registers, to fit more blocks on a multiprocessor.
  function->setAttr(NVVM::NVVMDialect::getMinctasmAttrName(), code.getI32IntegerAttr(1));
  return success();
}

LogicalResult checkLowered(func::FuncOp kernel) {
  for (Operation &op : kernel.front())
    if (isa<nn::PinOp, nn::UnpinOp, nn::MatmulOp, nn::AttentionGradOp>(op) ||
        (isa<nn::DecomposableOpInterface>(op) && !isTiledTranspose(&op)))
      return op.emitOpError("must be lowered before code is generated");
  return success();
}

struct GenerateCudaKernelsPass : cuda::impl::GenerateCudaKernelsBase<GenerateCudaKernelsPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    DenseMap<StringRef, KernelFacts> facts = collectFacts(module);
    SmallVector<func::FuncOp> kernels = kernelsOf(module);
    Block old;
    old.getOperations().splice(old.end(), module.getBody()->getOperations());

    auto b = OpBuilder::atBlockEnd(module.getBody());
    SymbolTable symbols(gpu::GPUModuleOp::create(b, module.getLoc(), "kernels"));
    for (func::FuncOp kernel : kernels)
      if (!lib::isCall(anchorOf(kernel)) &&
          (failed(checkLowered(kernel)) ||
           failed(generate(kernel, facts[kernel.getName()], symbols))))
        return signalPassFailure();
  }
};

} // namespace
