// Ops that move elements and compute nothing.
include "dialects/nn/Base.td"

class NN_ViewOp<string mnemonic>
    : NN_Op<mnemonic, [Pure, NN_View, NN_Differentiable, SameOperandsAndResultElementType]> {
  let results = (outs NN_Tensor:$result);
  let hasVerifier = 1;
  let hasFolder = 1;
}

def NN_ReshapeOp : NN_ViewOp<"reshape"> {
  let summary = "The same elements, in the same order, in another shape";
  let arguments = (ins NN_Tensor:$input);
  let assemblyFormat = "$input attr-dict `:` type($input) `to` type($result)";
}

def NN_TransposeOp : NN_ViewOp<"transpose"> {
  let summary = "Permutes axes: axis i of the result is axis `permutation[i]` of the input";
  let arguments = (ins NN_Tensor:$input, DenseI64ArrayAttr:$permutation);
  let assemblyFormat = "$input $permutation attr-dict `:` type($input) `to` type($result)";
}

def NN_BroadcastOp : NN_ViewOp<"broadcast"> {
  let summary = "Repeats axes of size 1; the rank stays";
  let arguments = (ins NN_Tensor:$input);
  let assemblyFormat = "$input attr-dict `:` type($input) `to` type($result)";
}

def NN_SliceOp : NN_ViewOp<"slice"> {
  let summary = "Takes the positions `start`, `start + step`, ... of one axis";
  let description = [{ The result's type says how many. `step` is positive. }];
  let arguments = (ins NN_Tensor:$input, SI64Attr:$axis, SI64Attr:$start,
                       DefaultValuedAttr<SI64Attr, "1">:$step);
  let assemblyFormat = [{
    $input `axis` $axis `from` $start (`step` $step^)? attr-dict `:` type($input) `to` type($result)
  }];
}

def NN_ConcatOp : NN_Op<"concat", [Pure, NN_Differentiable, SameOperandsAndResultElementType]> {
  let summary = "Joins tensors along an axis";
  let description = [{ Padding is a concatenation with `nn.fill`. }];
  let arguments = (ins Variadic<NN_Tensor>:$inputs, SI64Attr:$axis);
  let results = (outs NN_Tensor:$result);
  let assemblyFormat = "$inputs `axis` $axis attr-dict `:` type($inputs) `to` type($result)";
  let hasVerifier = 1;
  let hasFolder = 1;
}

def NN_GatherOp : NN_Op<"gather", [Pure, NN_Differentiable, AllShapesMatch<["indices", "result"]>,
                                   AllElementTypesMatch<["input", "result"]>]> {
  let summary = "Picks elements along an axis";
  let description = [{
    For `axis` 0, `result[i, j] = input[indices[i, j], j]`. `indices` has the input's size on every
    other axis, so an embedding broadcasts its ids. An index outside `[0, size)` stops the run with
    an error, unless the op is `unchecked`; either way kernels clamp it.
  }];
  let arguments = (ins NN_Tensor:$input, NN_IndexTensor:$indices, SI64Attr:$axis,
                       UnitAttr:$unchecked);
  let results = (outs NN_Tensor:$result);
  let assemblyFormat = [{
    $input `[` $indices `]` `axis` $axis attr-dict `:` type($input) `,` type($indices) `to`
    type($result)
  }];
  let hasVerifier = 1;
}

def NN_ScatterAddOp : NN_Op<"scatter_add", [Pure, NN_Differentiable, NN_Wide,
    AllTypesMatch<["base", "result"]>, AllShapesMatch<["indices", "updates"]>,
    AllElementTypesMatch<["base", "updates"]>]> {
  let summary = "Adds elements at the places that `nn.gather` would read";
  let description = [{
    For `axis` 0, `result[indices[i, j], j]` is `base`'s element plus each `updates[i, j]` that
    lands there, in the order of `i`. Indices are checked as those of `nn.gather` are.
  }];
  let arguments = (ins NN_NumberTensor:$base, NN_IndexTensor:$indices, NN_NumberTensor:$updates,
                       SI64Attr:$axis, UnitAttr:$unchecked);
  let results = (outs NN_NumberTensor:$result);
  let assemblyFormat = [{
    $base `[` $indices `]` `,` $updates `axis` $axis attr-dict `:` type($base) `,` type($indices)
    `,` type($updates)
  }];
  let hasVerifier = 1;
}
