// The steps from LLVM IR to code that the targets share.
#pragma once

#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

namespace trainc::codegen {

enum class Output : uint8_t { LlvmIr, Assembly, Object };

/// A machine that fuses only the multiply-adds that a kernel spells out. The target has been
/// registered.
llvm::Expected<std::unique_ptr<llvm::TargetMachine>>
createMachine(llvm::StringRef triple, llvm::StringRef processor, llvm::StringRef features);

/// Runs the passes of `pipeline`, and writes the result.
llvm::Error generate(llvm::Module &module, llvm::TargetMachine &machine, llvm::StringRef pipeline,
                     Output kind, llvm::raw_pwrite_stream &output);

} // namespace trainc::codegen
