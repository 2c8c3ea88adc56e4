// Finds the linear layers and the embeddings of a graph.
#pragma once

#include "dialects/nn/Ops.h"

#include "mlir/IR/BuiltinOps.h"

namespace trainc {

/// A module whose `weight` is a matrix that it multiplies by, or picks rows from.
struct Layer {
  std::string path;
  nn::ParameterOp weight;
  /// The weight as an operand of each `nn.matmul` or `nn.gather` that applies the layer.
  llvm::SmallVector<mlir::OpOperand *> uses;
  bool isEmbedding = false;
  /// Whether it is the last linear layer that the model applies.
  bool isOutput = false;
  /// The features that it takes and gives, whichever way the weight is stored. An embedding takes
  /// as many as it has rows.
  int64_t inputs = 0, outputs = 0;
};

/// In the order of the parameters. Each name of a tied weight is a layer of its own.
llvm::SmallVector<Layer, 0> findLayers(mlir::ModuleOp module);

/// Whether `parameter` is one that `nn-add-lora` adds to a layer.
inline bool isAdapter(llvm::StringRef parameter) { return parameter.contains(".lora_"); }

} // namespace trainc
