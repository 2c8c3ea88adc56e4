// State that outlives an entry point, and tensors that are made from nothing.
include "dialects/nn/Base.td"
include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/IR/SymbolInterfaces.td"

def NN_ParameterOp : NN_Op<"parameter", [Symbol]> {
  let summary = "A tensor of weights";
  let description = [{
    The symbol is the parameter's dotted member path; `aliases` are the other paths of a tied one.
    `init_arguments` are the value of `constant`, the bounds of `uniform`, or the mean and the
    standard deviation of `normal`. The row `zero_row`, an embedding's padding, starts as zeros.
    A `frozen` parameter gets no gradient.

    A `buffer` is what PyTorch calls so: it is loaded and saved like a parameter, but is always
    frozen, may hold integers, keeps its type under any precision, and is whole and equal on every
    rank. Only `init` and `update` write one.

    ```mlir
    nn.parameter @layer.weight : tensor<3x5xf32> = normal [0.0, 0.02]
    ```
  }];
  let arguments = (ins SymbolNameAttr:$sym_name, TypeAttrOf<NN_Tensor>:$type,
                       NN_Distribution:$init, DenseF64ArrayAttr:$init_arguments,
                       OptionalAttr<StrArrayAttr>:$aliases, OptionalAttr<I64Attr>:$zero_row,
                       UnitAttr:$frozen, UnitAttr:$buffer);
  let assemblyFormat = "$sym_name `:` $type `=` $init $init_arguments attr-dict";
  let hasVerifier = 1;
}

def NN_StateOp : NN_Op<"state", [Symbol]> {
  let summary = "A tensor that persists between entry points, and starts as zeros";
  let description = [{
    `label` is the name by which the runtime knows it: that of the input, the control scalar or the
    parameter that it belongs to. `ranges` lists the limits on indices that it holds, each a
    dictionary of `limit`, `location` and, for targets, `ignored`.

    An `increment` is what a step adds to the buffer `label`. As with a gradient, `micro` sums it
    over the micro-batches, and `update` takes the sum over all ranks.
  }];
  let arguments = (ins SymbolNameAttr:$sym_name, TypeAttrOf<NN_Tensor>:$type, NN_Role:$role,
                       StrAttr:$label, OptionalAttr<DictArrayAttr>:$ranges);
  let assemblyFormat = "$role $label $sym_name `:` $type attr-dict";
}

def NN_ReadOp : NN_Op<"read", [MemoryEffects<[MemRead]>,
                               DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "The present value of a parameter or of state";
  let description = [{ A later `nn.write` does not change the result. }];
  let arguments = (ins FlatSymbolRefAttr:$symbol);
  let results = (outs NN_Tensor:$result);
  let assemblyFormat = "$symbol attr-dict `:` type($result)";
}

def NN_WriteOp : NN_Op<"write", [MemoryEffects<[MemWrite]>,
                                 DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "Replaces the value of a parameter or of state";
  let arguments = (ins FlatSymbolRefAttr:$symbol, NN_Tensor:$value);
  let assemblyFormat = "$symbol `,` $value attr-dict `:` type($value)";
}

def NN_FillOp : NN_Op<"fill", [Pure]> {
  let summary = "A tensor whose elements are all `value`";
  let arguments = (ins TypedAttrInterface:$value);
  let results = (outs NN_Tensor:$result);
  let assemblyFormat = "`(` $value `)` attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def NN_LiteralOp : NN_Op<"literal", [Pure, AllTypesMatch<["value", "result"]>]> {
  let summary = "A tensor whose elements are listed";
  let description = [{
    It lies in the binary's constants and reaches kernels as an argument, so kernels that differ
    only in a literal share their code.
  }];
  let arguments = (ins ElementsAttr:$value);
  let results = (outs NN_Tensor:$result);
  let assemblyFormat = "attr-dict $value";
}

def NN_IotaOp : NN_Op<"iota", [Pure]> {
  let summary = "The numbers from 0, in row-major order";
  let results = (outs NN_I64Tensor:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
}

def NN_RandomOp : NN_Op<"random", [Pure]> {
  let summary = "Random numbers: uniform in [0, 1), or standard normal";
  let description = [{
    Each element is a function of the seed, the step, `stream` and its position in the global
    batch. Every `nn.random` and `nn.dropout_mask` of a graph has a stream of its own.
  }];
  let arguments = (ins NN_Distribution:$distribution, I64Attr:$stream);
  let results = (outs NN_FloatTensor:$result);
  let assemblyFormat = "$distribution `stream` $stream attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def NN_DropoutMaskOp : NN_Op<"dropout_mask", [Pure]> {
  let summary = "The factors that dropout multiplies by";
  let description = [{
    In training each element is 0 with the given probability, and 1 / (1 - probability) otherwise,
    drawn as `nn.random` draws. In evaluation all are 1.
  }];
  let arguments = (ins F64Attr:$probability, I64Attr:$stream);
  let results = (outs NN_FloatTensor:$result);
  let assemblyFormat = "$probability `stream` $stream attr-dict `:` type($result)";
  let hasVerifier = 1;
}
