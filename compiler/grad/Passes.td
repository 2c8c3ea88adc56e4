def ChunkLoss : Pass<"nn-chunk-loss", "::mlir::func::FuncOp"> {
  let summary = "Computes the last product and the loss after it a few rows at a time";
  let description = [{
    Applies to a large matrix product whose result is used only row by row, until it has shrunk or
    is summed. Those ops are repeated for each chunk of rows and marked `nn.chunk`, so the whole
    tokens-by-vocabulary matrix never exists. The chunks depend on shapes alone.
  }];
  let options = [
    Option<"chunkElements", "chunk-elements", "int64_t", "int64_t{1} << 23",
           "The size of a chunk's product to aim for">,
    Option<"leastRows", "least-rows", "int64_t", "256",
           "Rows that pay for reading the weights once more">
  ];
}

def BuildGradients : Pass<"nn-build-gradients", "::mlir::ModuleOp"> {
  let summary = "Adds the backward pass to `micro`";
  let description = [{
    Differentiates the value written to the control `loss`, through each op's
    `DifferentiableOpInterface`. Every parameter that is not frozen and that a gradient reaches gets
    state of the role `gradient`. Each chunk of the loss is followed at once by its own backward
    ops. Attention whose bias needs a gradient is decomposed first.
  }];
  let options = [
    Option<"accumulate", "accumulate", "bool", "false",
           "Add to the gradients of the step's earlier micro-batches">,
    Option<"scaleLoss", "scale-loss", "bool", "false", "Start from the control `loss_scale`">,
    Option<"exchange", "exchange", "bool", "false", "Sum over ranks, with `dist.accumulate`">
  ];
  let dependentDialects = ["::trainc::dist::DistDialect"];
}

def BuildUpdate : Pass<"nn-build-update", "::mlir::ModuleOp"> {
  let summary = "Adds the entry `update`: the gradient norm, clipping and the optimizer";
  let description = [{
    Only parameters with a gradient change, and only those with two or more axes decay. With
    `scale-loss`, a gradient that is not finite leaves everything as it is and halves the scale, and
    2000 clean steps in a row double it. Each buffer is moved by the step's increment.
  }];
  let options = [
    Option<"optimizer", "optimizer", "::trainc::Optimizer", "::trainc::Optimizer::AdamW",
           "The optimizer",
           [{::llvm::cl::values(clEnumValN(::trainc::Optimizer::AdamW, "adamw", "AdamW"),
                                clEnumValN(::trainc::Optimizer::Sgd, "sgd", "Plain SGD"))}]>,
    Option<"scaleLoss", "scale-loss", "bool", "false", "Undo and adjust the control `loss_scale`">
  ];
}

def BuildInit : Pass<"nn-build-init", "::mlir::ModuleOp"> {
  let summary = "Adds the entry `init`, which draws each parameter from the seed and its name";
}
