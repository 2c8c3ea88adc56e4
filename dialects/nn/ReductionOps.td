// Ops that combine the elements along an axis.
include "dialects/nn/Base.td"

def NN_ReduceOp : NN_Op<"reduce", [Pure, NN_Differentiable, NN_Wide,
                                   SameOperandsAndResultElementType]> {
  let summary = "Combines the elements along `axes`, which ascend, and drops those axes";
  let description = [{
    The order of the additions depends on the shape alone. `max` and `min` give NaN for a NaN, and
    share their gradient evenly among ties.
  }];
  let arguments = (ins NN_Reduction:$kind, NN_NumberTensor:$input, DenseI64ArrayAttr:$axes);
  let results = (outs NN_NumberTensor:$result);
  let assemblyFormat = "$kind $input $axes attr-dict `:` type($input) `to` type($result)";
  let hasVerifier = 1;
  let hasFolder = 1;
}

def NN_CumsumOp : NN_Op<"cumsum", [Pure, NN_Differentiable, NN_Wide, SameOperandsAndResultType]> {
  let summary = "Running sums along an axis, from its end if `reverse`";
  let arguments = (ins NN_NumberTensor:$input, SI64Attr:$axis, UnitAttr:$reverse);
  let results = (outs NN_NumberTensor:$result);
  let assemblyFormat = "$input `axis` $axis attr-dict `:` type($result)";
  let hasVerifier = 1;
}

class NN_RowOp<string mnemonic, list<Trait> traits = []>
    : NN_Op<mnemonic, traits # [Pure, NN_RowWise, NN_Wide, NN_Differentiable, NN_Decomposable]> {
  let results = (outs NN_FloatTensor:$result);
  let hasVerifier = 1;
}

def NN_SoftmaxOp : NN_RowOp<"softmax", [SameOperandsAndResultType]> {
  let summary = "Softmax along the last axis";
  let arguments = (ins NN_FloatTensor:$input);
  let assemblyFormat = "$input attr-dict `:` type($result)";
}

def NN_LogSumExpOp : NN_RowOp<"logsumexp"> {
  let summary = "log(sum(exp(x))) along the last axis, which it drops, without overflow";
  let arguments = (ins NN_FloatTensor:$input);
  let assemblyFormat = "$input attr-dict `:` type($input) `to` type($result)";
}

def NN_NormalizeOp : NN_RowOp<"normalize", [SameOperandsAndResultType]> {
  let summary = "RMS norm along the last axis, or layer norm if `centered`, without weights";
  let description = [{
    Gives `y * rsqrt(mean(y * y) + epsilon)`, where `y` is the input, less its mean if `centered`.
  }];
  let arguments = (ins NN_FloatTensor:$input, F64Attr:$epsilon, UnitAttr:$centered);
  let assemblyFormat = "$input `epsilon` $epsilon attr-dict `:` type($result)";
}

def NN_BatchNormOp : NN_Op<"batch_norm", [Pure, AttrSizedOperandSegments,
                                          AllTypesMatch<["input", "result"]>]> {
  let summary = "Batch norm without weights; the channels lie along axis 1";
  let description = [{
    In training each channel is normalised by its mean and variance over the real rows of the
    micro-batch. `mean` and `variance` are reads of buffers, which move towards the mean and the
    unbiased variance by the share `momentum`, once for each micro-batch of the global batch in
    turn; the buffer `count` counts those. Evaluation normalises by `mean` and `variance`, or
    without them as training does.

    `nn-expand-batch-norm` replaces the op with ordinary ones, so it has no gradient rule.
  }];
  let arguments = (ins NN_FloatTensor:$input, Optional<NN_FloatTensor>:$mean,
                       Optional<NN_FloatTensor>:$variance, Optional<NN_I64Tensor>:$count,
                       F64Attr:$epsilon, F64Attr:$momentum);
  let results = (outs NN_FloatTensor:$result);
  let assemblyFormat = [{
    $input (`running` $mean^ `,` $variance)? (`count` $count^)? attr-dict `:`
    functional-type(operands, results)
  }];
  let hasVerifier = 1;
}

def NN_CrossEntropyOp : NN_RowOp<"cross_entropy", [AllShapesMatch<["targets", "result"]>]> {
  let summary = "The loss of each row of logits";
  let description = [{
    `input` is `[rows, classes]` and `targets` is `[rows]`. With `e` for `smoothing`, a row's loss
    is `logsumexp(x) - (1 - e) * x[target] - e * mean(x)`, or 0 where the target is `ignored`.
  }];
  let arguments = (ins NN_FloatTensor:$input, NN_IndexTensor:$targets, SI64Attr:$ignored,
                       F64Attr:$smoothing);
  let assemblyFormat = [{
    $input `,` $targets `ignored` $ignored `smoothing` $smoothing attr-dict `:` type($input) `,`
    type($targets) `to` type($result)
  }];
}
