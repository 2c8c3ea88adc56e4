// The ops of the dist dialect.
include "dialects/dist/Base.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Dist_Vector : RankedTensorOf<[AnyType], [HasStaticShapePred, HasAnyRankOfPred<[1]>], "vector">;
def Dist_Tensor : StaticShapeTensorOf<[AnyType]>;
def Dist_FloatTensor : StaticShapeTensorOf<[F32]>;

class Dist_Op<string mnemonic, list<Trait> traits = []> : Op<Dist_Dialect, mnemonic, traits>;

def Dist_ShardOp : Dist_Op<"shard", [Pure, SameOperandsAndResultElementType]> {
  let summary = "This rank's shard of a tensor that is equal on the ranks along `axis`";
  let description = [{ The layout is that of `#dist.sharding`. }];
  let arguments = (ins Dist_Tensor:$whole, StrAttr:$axis);
  let results = (outs Dist_Vector:$result);
  let assemblyFormat = "$whole `along` $axis attr-dict `:` type($whole) `to` type($result)";
  let hasVerifier = 1;
}

def Dist_UnshardOp : Dist_Op<"unshard", [Pure, SameOperandsAndResultElementType]> {
  let summary = "The whole tensor that the ranks along `axis` hold the shards of";
  let description = [{
    It says what a value is, not that a rank holds it: later passes compute on the shards, or gather
    them. A maximum over the result is agreed on in a collective of `bucket`.
  }];
  let arguments = (ins Dist_Vector:$shard, StrAttr:$axis, DefaultValuedAttr<SI64Attr, "0">:$bucket);
  let results = (outs Dist_Tensor:$result);
  let assemblyFormat = [{
    $shard `along` $axis (`bucket` $bucket^)? attr-dict `:` type($shard) `to` type($result)
  }];
  let hasVerifier = 1;
}

def Dist_StartOp : Dist_Op<"start"> {
  let summary = "Starts a collective on several vectors, among the ranks along `axes`";
  let description = [{
    For a group of `n` ranks, and an input of `k` elements:

    | Kind | Result | Holds |
    |---|---|---|
    | `all_gather` | `n * k` | the inputs, in rank order |
    | `reduce_scatter` | `k / n` | the sum of the inputs' pieces of this rank |
    | `all_reduce` | `k` | the sum of the inputs |
    | `all_reduce_max` | `k` | the maximum of the inputs, which hold no NaN |
    | `all_to_all` | `k` | the inputs' pieces of this rank, in rank order |

    Only f32, bf16 and f16 are reduced, and a sum has no fixed order. The result has one use, a
    `dist.wait`; the ops between the two may run while the data travels. Equal collectives are never
    merged as common subexpressions, but those of one `bucket` may be joined.

    ```mlir
    %0 = dist.start all_gather over ["shard"] (%w) : (tensor<9xf32>) -> !dist.future<tensor<36xf32>>
    %1 = dist.wait %0 : <tensor<36xf32>>
    ```
  }];
  let arguments = (ins Dist_Collective:$kind, StrArrayAttr:$axes, Variadic<Dist_Vector>:$inputs,
                       OptionalAttr<SI64Attr>:$bucket);
  let results = (outs Dist_FutureType:$future);
  let builders = [OpBuilder<(ins "MeshAttr":$mesh, "Collective":$kind, "::mlir::ArrayAttr":$axes,
                                 "::mlir::ValueRange":$inputs, "std::optional<int64_t>":$bucket)>];
  let assemblyFormat = [{
    $kind `over` $axes (`bucket` $bucket^)? ` ` `(` $inputs `)` attr-dict `:`
    functional-type(operands, results)
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{ WaitOp getWait(); }];
}

def Dist_WaitOp : Dist_Op<"wait", [RangedTypesMatchWith<"the results are the future's parts",
    "future", "parts", "::llvm::cast<FutureType>($_self).getParts()">]> {
  let summary = "Waits for a collective, and gives its results";
  let arguments = (ins Dist_FutureType:$future);
  let results = (outs Variadic<Dist_Vector>:$parts);
  let builders = [OpBuilder<(ins "StartOp":$start)>];
  let assemblyFormat = "$future attr-dict `:` type($future)";
  let extraClassDeclaration = [{ StartOp getStart(); }];
}

def Dist_AccumulateOp : Dist_Op<"accumulate", [Pure, AllTypesMatch<["term", "result"]>,
    OptionalTypesMatchWith<"the sum has the term's type", "term", "sum", "$_self">]> {
  let summary = "Adds the `term` of every rank to `sum`, as a tensor of the whole shape";
  let description = [{
    This is what a round of micro-batches does to the gradient of `parameter`. It leaves open who
    holds which part of the result, so the passes before `dist-sum-over-ranks` see one whole
    tensor.
  }];
  let arguments = (ins Dist_FloatTensor:$term, Optional<Dist_FloatTensor>:$sum, StrAttr:$parameter);
  let results = (outs Dist_FloatTensor:$result);
  let assemblyFormat = "$parameter `,` $term (`onto` $sum^)? attr-dict `:` type($term)";
}
