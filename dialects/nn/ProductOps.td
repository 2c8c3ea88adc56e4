// Matrix products and attention.
include "dialects/nn/Base.td"

def NN_MatmulOp : NN_Op<"matmul", [Pure, NN_Differentiable]> {
  let summary = "`[..., m, k]` times `[..., k, n]`, with equal leading axes";
  let description = [{
    Each element is one chain of fused multiply-adds, in the order of `k`.
  }];
  let arguments = (ins NN_FloatTensor:$lhs, NN_FloatTensor:$rhs);
  let results = (outs NN_FloatTensor:$result);
  let assemblyFormat = "$lhs `,` $rhs attr-dict `:` type($lhs) `,` type($rhs) `to` type($result)";
  let hasVerifier = 1;
}

defvar NN_AttentionArguments = (ins
    NN_FloatTensor:$query, NN_FloatTensor:$key, NN_FloatTensor:$value,
    Optional<NN_FloatTensor>:$bias, Optional<NN_FloatTensor>:$keep,
    F64Attr:$scale, OptionalAttr<SI64Attr>:$before, OptionalAttr<SI64Attr>:$after);

def NN_AttentionOp : NN_Op<"attention", [Pure, NN_Differentiable, NN_Decomposable,
                                         AttrSizedOperandSegments]> {
  let summary = "Scaled dot-product attention";
  let description = [{
    Gives `(softmax(scale * query key^T + bias) * keep) value` for each example and head.

    | Tensor | Shape |
    |---|---|
    | `query` | `[examples, queries, heads, width]` |
    | `key` | `[examples, keys, key heads, width]`; a run of heads shares a key head |
    | `value` | `[examples, keys, key heads, value width]` |
    | `bias`, `keep` | `[examples, heads, queries, keys]` |
    | `result` | `[examples, queries, heads, value width]` |
    | `logsumexp` | `[examples, heads, queries]`; for `nn.attention_grad` alone |

    Query `i` sees the keys from `i - before` to `i + after`; causal attention has `after = 0`.
    A boolean mask is a `bias` of 0 and minus infinity, and dropout is an `nn.dropout_mask` as
    `keep`. A query that sees no key gives zeros.
  }];
  let arguments = NN_AttentionArguments;
  let results = (outs NN_FloatTensor:$result, NN_FloatTensor:$logsumexp);
  let assemblyFormat = [{
    $query `,` $key `,` $value (`bias` $bias^)? (`keep` $keep^)? attr-dict `:`
    functional-type(operands, results)
  }];
  let hasVerifier = 1;
}

def NN_AttentionGradOp : NN_Op<"attention_grad", [Pure, AttrSizedOperandSegments,
                                                  AllTypesMatch<["query", "query_grad"]>]> {
  let summary = "The gradients of attention's query, key and value";
  let description = [{
    Takes the operands of `nn.attention`, its `logsumexp`, the gradient of its result, and `delta`:
    the sum of that gradient times the result along the last axis, in `logsumexp`'s shape.
    `key_grad` and `value_grad` have one entry for each query head, yet to be summed by group.
  }];
  let arguments = !con(NN_AttentionArguments, (ins NN_FloatTensor:$logsumexp,
                       NN_FloatTensor:$result_grad, NN_FloatTensor:$delta));
  let results = (outs NN_FloatTensor:$query_grad, NN_FloatTensor:$key_grad,
                      NN_FloatTensor:$value_grad);
  let assemblyFormat = [{
    $query `,` $key `,` $value (`bias` $bias^)? (`keep` $keep^)? `from` $logsumexp `,` $result_grad
    `,` $delta attr-dict `:` functional-type(operands, results)
  }];
  let hasVerifier = 1;
}
