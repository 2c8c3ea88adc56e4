#include "compiler/codegen/Llvm.h"

#include "llvm/IR/LegacyPassManager.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"

namespace trainc::codegen {

llvm::Expected<std::unique_ptr<llvm::TargetMachine>>
createMachine(llvm::StringRef triple, llvm::StringRef processor, llvm::StringRef features) {
  llvm::Triple parsed(triple);
  std::string error;
  const llvm::Target *target = llvm::TargetRegistry::lookupTarget(parsed, error);
  if (!target)
    return llvm::createStringError(error);

  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  return std::unique_ptr<llvm::TargetMachine>(
      target->createTargetMachine(parsed, processor, features, options, llvm::Reloc::PIC_));
}

static llvm::Error optimize(llvm::Module &module, llvm::TargetMachine &machine,
                            llvm::StringRef pipeline) {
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
  if (llvm::Error error = builder.parsePassPipeline(passes, pipeline))
    return error;
  passes.run(module, modules);
  return llvm::Error::success();
}

llvm::Error generate(llvm::Module &module, llvm::TargetMachine &machine, llvm::StringRef pipeline,
                     Output kind, llvm::raw_pwrite_stream &output) {
  module.setTargetTriple(machine.getTargetTriple());
  module.setDataLayout(machine.createDataLayout());
  if (llvm::Error error = optimize(module, machine, pipeline))
    return error;
  if (kind == Output::LlvmIr) {
    output << module;
    return llvm::Error::success();
  }

  llvm::legacy::PassManager passes;
  auto file = kind == Output::Assembly ? llvm::CodeGenFileType::AssemblyFile
                                       : llvm::CodeGenFileType::ObjectFile;
  if (machine.addPassesToEmitFile(passes, output, nullptr, file))
    return llvm::createStringError("LLVM cannot write code for " + machine.getTargetTriple().str());
  passes.run(module);
  return llvm::Error::success();
}

} // namespace trainc::codegen
