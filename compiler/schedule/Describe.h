// Reads the runtime's view of a program off its schedule.
#pragma once

#include "runtime/program/Manifest.h"

#include "mlir/IR/BuiltinOps.h"

namespace trainc {

struct ProgramDescription {
  /// Lacks what the target and the options decide. The kernels are in the module's order.
  runtime::Manifest manifest;
  /// The bytes of `trainc_constants`.
  std::string constants;
  /// The bytes of `trainc_cuda_image`.
  std::string cudaImage;
};

runtime::ElementType runtimeType(mlir::Type element);

/// Without their offsets, so any stage from `autocast` on will do.
std::vector<runtime::Input> inputsOf(mlir::ModuleOp module);

/// `module` is at the `schedule` stage.
ProgramDescription describeProgram(mlir::ModuleOp module);

} // namespace trainc
