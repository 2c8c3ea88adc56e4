// Matrix products and attention.
include "dialects/nn/Base.td"

def NN_MatmulOp : NN_Op<"matmul", [Pure, NN_Differentiable, NN_Product]> {
  let summary = "`[..., m, k]` times `[..., k, n]`, with equal leading axes";
  let description = [{
    The operands are both f32, both the same 16-bit float, or both 8-bit floats. Each element is one
    chain of multiply-adds in f32.
  }];
  let arguments = (ins NN_AnyFloatTensor:$lhs, NN_AnyFloatTensor:$rhs,
                       OptionalAttr<NN_LinearAttr>:$linear);
  let results = (outs NN_FloatTensor:$result);
  let assemblyFormat = "$lhs `,` $rhs attr-dict `:` type($lhs) `,` type($rhs) `to` type($result)";
  let hasVerifier = 1;
}

defvar NN_AttentionArguments = (ins
    NN_AnyFloatTensor:$query, NN_AnyFloatTensor:$key, NN_AnyFloatTensor:$value,
    Optional<NN_FloatTensor>:$bias, Optional<NN_FloatTensor>:$keep,
    F64Attr:$scale, OptionalAttr<SI64Attr>:$before, OptionalAttr<SI64Attr>:$after,
    OptionalAttr<F64Attr>:$soft_cap);

def NN_AttentionOp : NN_Op<"attention", [Pure, NN_Differentiable, NN_Decomposable, NN_Product,
    AttrSizedOperandSegments, AllElementTypesMatch<["query", "key", "value", "result"]>]> {
  let summary = "Scaled dot-product attention";
  let description = [{
    Gives `(softmax(scale * query key^T + bias) * keep) value` for each example and head. With a
    `soft_cap`, the scores `s = scale * query key^T` become `soft_cap * tanh(s / soft_cap)` before
    the bias is added.

    | Tensor | Shape |
    |---|---|
    | `query` | `[examples, queries, heads, width]` |
    | `key` | `[examples, keys, key heads, width]`; a run of heads shares a key head |
    | `value` | `[examples, keys, key heads, value width]` |
    | `bias`, `keep` | `[examples, heads, queries, keys]` |
    | `result` | `[examples, queries, heads, value width]` |
    | `statistics` | `[examples, heads, 2, queries]`: each softmax's shift, and the log of its sum |

    Query `i` sees the keys from `i - before` to `i + after`; causal attention has `after = 0`.
    A boolean mask is a `bias` of 0 and minus infinity, and dropout is an `nn.dropout_mask` as
    `keep`. A query that sees no key gives zeros. Scores and sums are f32; the weights are rounded
    to the type of `value` before they multiply it.
  }];
  let arguments = NN_AttentionArguments;
  let results = (outs NN_AnyFloatTensor:$result, NN_FloatTensor:$statistics);
  let assemblyFormat = [{
    $query `,` $key `,` $value (`bias` $bias^)? (`keep` $keep^)? attr-dict `:`
    functional-type(operands, results)
  }];
  let hasVerifier = 1;
}

def NN_AttentionGradOp : NN_Op<"attention_grad", [Pure, AttrSizedOperandSegments,
    AllTypesMatch<["query", "query_grad"]>,
    AllElementTypesMatch<["query", "key", "value", "result_grad", "key_grad", "value_grad"]>]> {
  let summary = "The gradients of attention's query, key and value";
  let description = [{
    Takes the operands of `nn.attention`, its `statistics`, the gradient of its result, and `delta`:
    the sum of that gradient times the result along the last axis, as `[examples, heads, queries]`.
    `key_grad` and `value_grad` have one entry for each query head, yet to be summed by group.
  }];
  let arguments = !con(NN_AttentionArguments, (ins NN_FloatTensor:$statistics,
                       NN_AnyFloatTensor:$result_grad, NN_FloatTensor:$delta));
  let results = (outs NN_AnyFloatTensor:$query_grad, NN_AnyFloatTensor:$key_grad,
                      NN_AnyFloatTensor:$value_grad);
  let assemblyFormat = [{
    $query `,` $key `,` $value (`bias` $bias^)? (`keep` $keep^)? `from` $statistics `,` $result_grad
    `,` $delta attr-dict `:` functional-type(operands, results)
  }];
  let hasVerifier = 1;
}
