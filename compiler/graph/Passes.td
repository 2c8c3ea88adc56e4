def Freeze : Pass<"nn-freeze", "::mlir::ModuleOp"> {
  let summary = "Marks the parameters that match a glob as frozen";
  let description = [{
    A tied parameter is frozen if any of its names matches. A glob that matches nothing is an error.
  }];
  let options = [ListOption<"globs", "globs", "std::string", "Globs over parameter names">];
}

def Simplify : Pass<"nn-simplify", "::mlir::func::FuncOp"> {
  let summary = "Folds constants, and moves views to where they cost least";
  let description = [{
    Small constant powers become products and roots. Arithmetic moves ahead of the broadcasts and
    transposes that all its operands share. A slice of rows moves ahead of the product that
    gives them. A sum with a scatter into zeros becomes a scatter into the other term. A widening and
    a narrowing cast cancel, and narrowing moves ahead of reshapes and concatenations.
  }];
}

def RaiseAttention : Pass<"nn-raise-attention", "::mlir::func::FuncOp"> {
  let summary = "Finds attention that is written out by hand, and masks that are bands";
  let description = [{
    `softmax(q @ k^T) @ v`, with any scales, soft cap, masks, biases and dropout in between, becomes
    `nn.attention`. A constant mask that depends on the distance from query to key alone, and leaves
    one band visible, becomes the bounds `before` and `after`, so that kernels skip the rest. A mask
    value of -1e9 or less counts as minus infinity where the band leaves each query a key.
  }];
}

def CheckIndices : Pass<"nn-check-indices", "::mlir::ModuleOp"> {
  let summary = "Arranges that an index out of range is reported";
  let description = [{
    Where an input is used as it is, its state gets the range, and the runtime checks the data.
    Positions that are known while compiling are checked here. For any other index the program
    leaves an offending value in state of the role `index_check`.
  }];
}
