#include "compiler/cpu/Backend.h"

#include "compiler/cpu/KernelEmitter.h"
#include "dialects/rt/Ops.h"

#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

using namespace trainc;
using namespace trainc::cpu;

namespace {

/// The kernels are already vectorised and tiled, so a short clean-up gets what -O2 would.
constexpr llvm::StringLiteral cleanUp =
    "function(early-cse,instcombine<no-verify-fixpoint>,simplifycfg,reassociate,"
    "loop-mssa(loop-rotate,licm),early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg)";

llvm::Expected<std::unique_ptr<llvm::TargetMachine>> createMachine(CpuArch arch) {
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmPrinter();
  llvm::Triple triple("x86_64-unknown-linux-gnu");
  std::string error;
  const llvm::Target *target = llvm::TargetRegistry::lookupTarget(triple, error);
  if (!target)
    return llvm::createStringError(error);

  llvm::TargetOptions options;
  // Only the multiply-adds that a kernel spells out are fused.
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(
      triple, arch == CpuArch::Avx2 ? "x86-64-v3" : "x86-64-v4",
      arch == CpuArch::Avx512Bf16 ? "+avx512bf16" : "", options, llvm::Reloc::PIC_));
}

void describeKernels(mlir::ModuleOp kernels, runtime::Manifest &manifest) {
  mlir::SymbolTable symbols(kernels);
  for (runtime::Kernel &kernel : manifest.kernels) {
    if (kernel.collective)
      continue;
    auto number = [&](llvm::StringRef name) {
      return symbols.lookup(kernel.name)->getAttrOfType<mlir::IntegerAttr>(name).getInt();
    };
    kernel.tasks = number(tasksAttrName);
    kernel.grain = number(grainAttrName);
    manifest.scratchBytes = std::max(manifest.scratchBytes, number(scratchAttrName));
  }
}

void defineAbi(llvm::Module &module, const ProgramDescription &description) {
  llvm::LLVMContext &context = module.getContext();
  auto define = [&](llvm::StringRef name, llvm::Constant *value) {
    auto *global =
        llvm::cast<llvm::GlobalVariable>(module.getOrInsertGlobal(name, value->getType()));
    global->setInitializer(value);
    global->setConstant(true);
    global->setAlignment(llvm::Align(rt::bufferAlignment));
  };
  std::vector<llvm::Constant *> table;
  table.reserve(description.manifest.kernels.size());
  auto *pointer = llvm::PointerType::get(context, 0);
  for (const runtime::Kernel &kernel : description.manifest.kernels)
    table.push_back(kernel.collective ? llvm::Constant::getNullValue(pointer)
                                      : module.getFunction(kernel.name));
  auto *tableType = llvm::ArrayType::get(pointer, table.size());
  define("trainc_kernels", llvm::ConstantArray::get(tableType, table));
  define("trainc_constants", llvm::ConstantDataArray::getString(context, description.constants));
  define("trainc_cuda_image", llvm::ConstantDataArray::getString(context, ""));
  define("trainc_manifest",
         llvm::ConstantDataArray::getString(context, serializeManifest(description.manifest)));

  for (llvm::Function &function : module) {
    if (function.isDeclaration())
      continue;
    function.setLinkage(llvm::GlobalValue::InternalLinkage);
    function.addFnAttr(llvm::Attribute::NoUnwind);
    // Or LLVM would split 512-bit vectors in two.
    function.addFnAttr("prefer-vector-width", "512");
    function.addFnAttr("min-legal-vector-width", "512");
  }
}

llvm::Error optimize(llvm::Module &module, llvm::TargetMachine &machine) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager components;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&machine);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(components);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);

  llvm::ModulePassManager passes;
  if (llvm::Error error = builder.parsePassPipeline(passes, cleanUp))
    return error;
  passes.run(module, modules);
  return llvm::Error::success();
}

llvm::Error generate(llvm::Module &module, CpuArch arch, Output kind,
                     llvm::raw_pwrite_stream &output) {
  llvm::Expected<std::unique_ptr<llvm::TargetMachine>> machine = createMachine(arch);
  if (!machine)
    return machine.takeError();
  module.setTargetTriple((*machine)->getTargetTriple());
  module.setDataLayout((*machine)->createDataLayout());
  if (llvm::Error error = optimize(module, **machine))
    return error;
  if (kind == Output::LlvmIr) {
    output << module;
    return llvm::Error::success();
  }

  llvm::legacy::PassManager passes;
  auto file = kind == Output::Assembly ? llvm::CodeGenFileType::AssemblyFile
                                       : llvm::CodeGenFileType::ObjectFile;
  if ((*machine)->addPassesToEmitFile(passes, output, nullptr, file))
    return llvm::createStringError("LLVM cannot write x86-64 code");
  passes.run(module);
  return llvm::Error::success();
}

} // namespace

mlir::LogicalResult trainc::cpu::emitProgram(mlir::ModuleOp kernels, ProgramDescription description,
                                             CpuArch arch, Output kind,
                                             llvm::raw_pwrite_stream &output) {

  describeKernels(kernels, description.manifest);

  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> module =
      mlir::translateModuleToLLVMIR(kernels, context, description.manifest.modelName);
  if (!module)
    return mlir::failure();
  // A program without dot products runs on more processors.
  if (arch == CpuArch::Avx512Bf16 && !module->getFunction(bf16DotProduct))
    arch = CpuArch::Avx512;
  static constexpr std::array archNames{"avx2", "avx512", "avx512_bf16"};
  description.manifest.cpuArch = archNames[static_cast<size_t>(arch)];
  defineAbi(*module, description);
  if (llvm::Error error = generate(*module, arch, kind, output))
    return mlir::emitError(mlir::UnknownLoc::get(kernels.getContext()), toString(std::move(error)));
  return mlir::success();
}
