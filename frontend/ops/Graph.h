// The `graph` stage while it is built: a module with parameters and one `forward` function.
#pragma once

#include "frontend/ops/Emitter.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "llvm/ADT/MapVector.h"

namespace trainc::frontend {

class Graph {
public:
  struct Parameter {
    nn::Distribution distribution;
    llvm::SmallVector<double, 2> arguments;
    std::optional<int64_t> zeroRow;
    /// Its member paths. The first is its name; one without any must not be used.
    std::vector<std::string> paths;
    bool isFrozen = false;
    bool isBuffer = false;
  };

  Graph(mlir::MLIRContext &context, Heap &heap);

  Emitter &emitter() { return b; }

  /// These are placed at the emitter's location.
  Tensor addInput(llvm::StringRef name, Sizes shape, DType type);
  Tensor addParameter(Sizes shape, Parameter parameter, DType type = DType::F32);

  /// Records that the member `path` is a module of the given class.
  void nameModule(llvm::StringRef path, llvm::StringRef className);

  /// The parameter whose value `tensor` is, or null.
  Parameter *findParameter(Tensor tensor);

  /// Returns `loss` from the function, and drops the ops that it does not need.
  mlir::OwningOpRef<mlir::ModuleOp> finish(llvm::StringRef modelName, mlir::Location location,
                                           Tensor loss);

private:
  void declareParameters();
  void removeUnusedOps();

  mlir::OwningOpRef<mlir::ModuleOp> module;
  mlir::func::FuncOp forward;
  Emitter b;
  std::vector<mlir::DictionaryAttr> inputAttributes;
  llvm::MapVector<Tensor, Parameter> parameters;
  llvm::StringMap<mlir::StringAttr> moduleClasses;
};

} // namespace trainc::frontend
