// The ops of the fp8 dialect.
include "dialects/fp8/Base.td"
include "dialects/nn/Base.td"

class FP8_MatrixOf<list<Type> elements>
    : RankedTensorOf<elements, [HasStaticShapePred, HasAnyRankOfPred<[2]>], "matrix">;
def FP8_Matrix : FP8_MatrixOf<[F8E4M3FN, F8E5M2]>;
def FP8_WideMatrix : FP8_MatrixOf<[F32, BF16, F16]>;
def FP8_AnyMatrix : FP8_MatrixOf<NN_Floats>;
def FP8_F32Matrix : FP8_MatrixOf<[F32]>;

class FP8_Op<string mnemonic, list<Trait> traits = []>
    : Op<FP8_Dialect, mnemonic, traits # [Pure, NN_Decomposable]> {
  let hasVerifier = 1;
}

def FP8_AmaxOp : FP8_Op<"amax"> {
  let summary = "The largest magnitude in each block, or NaN if it holds one";
  let arguments = (ins FP8_WideMatrix:$input);
  let results = (outs FP8_F32Matrix:$result);
  let assemblyFormat = "$input attr-dict `:` type($input) `to` type($result)";
}

def FP8_ScaleOp : FP8_Op<"scale", [AllTypesMatch<["amax", "result"]>]> {
  let summary = "The factors that bring each amax to `limit`";
  let description = [{
    Gives `limit / max(amax, floor)`, at most the largest f32, and rounded down to a power of two if
    `power_of_two`. Where the divisor is zero, infinite or NaN it gives `fallback`, or 1 without one.
    So a scale is always finite and positive.
  }];
  let arguments = (ins FP8_F32Matrix:$amax, Optional<FP8_F32Matrix>:$fallback, F64Attr:$limit,
                       F64Attr:$floor, UnitAttr:$power_of_two);
  let results = (outs FP8_F32Matrix:$result);
  let assemblyFormat = [{
    $amax (`or` $fallback^ `:` type($fallback))? `limit` $limit `floor` $floor attr-dict `:`
    type($result)
  }];
}

def FP8_CastOp : FP8_Op<"cast", [AllShapesMatch<["input", "result"]>]> {
  let summary = "Multiplies each block by its scale in f32, and rounds to 8 bits";
  let description = [{
    Rounds to the nearest, ties to even. What is too large, infinity included, becomes the largest
    value of its sign; NaN stays.
  }];
  let arguments = (ins FP8_WideMatrix:$input, FP8_F32Matrix:$scale);
  let results = (outs FP8_Matrix:$result);
  let assemblyFormat = [{
    $input `,` $scale attr-dict `:` type($input) `,` type($scale) `to` type($result)
  }];
}

def FP8_TransposeOp : FP8_Op<"transpose", [SameOperandsAndResultElementType]> {
  let summary = "The transpose, as a row-major matrix of its own";
  let arguments = (ins FP8_Matrix:$input);
  let results = (outs FP8_Matrix:$result);
  let assemblyFormat = "$input attr-dict `:` type($input) `to` type($result)";
}

def FP8_PadOp : FP8_Op<"pad", [SameOperandsAndResultElementType]> {
  let summary = "Adds rows and columns of zeros at the end";
  let description = [{ Zeros change neither an amax nor a product. }];
  let arguments = (ins FP8_AnyMatrix:$input);
  let results = (outs FP8_AnyMatrix:$result);
  let assemblyFormat = "$input attr-dict `:` type($input) `to` type($result)";
  let hasFolder = 1;
}

def FP8_ScaledMatmulOp : FP8_Op<"scaled_matmul"> {
  let summary = "`[m, k]` times the transpose of `[n, k]`, each times its scales, summed in f32";
  let description = [{
    The scales undo those of `fp8.cast`: they are the inverses. The constraints are cuBLASLt's, and
    hold on every target:

    1. Both operands are row-major with `k` as their last axis, and neither is a strided view.
    2. `m`, `n` and `k` are multiples of 16, and of 128 with `block` scaling.
    3. The operands are not both E5M2.
    4. With `tensor` scaling each operand has one scale, and with `row` scaling one for each row.
    5. With `block` scaling a block is 1x128 or 128x128, and at least one operand has the first.
       The scales are powers of two.
  }];
  let arguments = (ins FP8_Matrix:$lhs, FP8_Matrix:$rhs, FP8_F32Matrix:$lhs_scale,
                       FP8_F32Matrix:$rhs_scale, FP8_Scaling:$scaling,
                       OptionalAttr<NN_LinearAttr>:$linear);
  let results = (outs FP8_F32Matrix:$result);
  let assemblyFormat = [{
    $lhs `,` $rhs $scaling `scales` `(` $lhs_scale `,` $rhs_scale `)` attr-dict `:`
    functional-type(operands, results)
  }];
}
