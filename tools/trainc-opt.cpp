// Parses the IR of any stage, and runs single passes on it.
#include "compiler/Passes.h"
#include "compiler/Pipeline.h"
#include "compiler/cuda/Passes.h"

#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  trainc::registerDialects(registry);
  trainc::registerTraincPasses();
  trainc::cuda::registerCudaPasses();
  mlir::registerCSEPass();
  mlir::registerCanonicalizerPass();
  return mlir::asMainReturnCode(mlir::MlirOptMain(argc, argv, "trainc's passes\n", registry));
}
