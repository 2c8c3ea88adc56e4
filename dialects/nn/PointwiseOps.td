// Ops that work on each element alone. Each rounds once, unless it has a decomposition.
include "dialects/nn/Base.td"

class NN_UnaryOp<string mnemonic, string text, Type type = NN_FloatTensor,
                 list<Trait> traits = [NN_Differentiable]>
    : NN_Op<mnemonic, traits # [Pure, NN_Pointwise, SameOperandsAndResultType]> {
  let summary = text;
  let arguments = (ins type:$input);
  let results = (outs type:$result);
  let assemblyFormat = "$input attr-dict `:` type($result)";
}

class NN_BinaryOp<string mnemonic, string text, Type type, list<Trait> traits = []>
    : NN_Op<mnemonic, traits # [Pure, NN_Pointwise, SameOperandsAndResultType]> {
  let summary = text;
  let arguments = (ins type:$lhs, type:$rhs);
  let results = (outs type:$result);
  let assemblyFormat = "$lhs `,` $rhs attr-dict `:` type($result)";
}

def NN_AddOp : NN_BinaryOp<"add", "Sum", NN_NumberTensor, [NN_Differentiable]>;
def NN_SubOp : NN_BinaryOp<"sub", "Difference", NN_NumberTensor, [NN_Differentiable]>;
def NN_MulOp : NN_BinaryOp<"mul", "Product", NN_NumberTensor, [NN_Differentiable]>;
def NN_DivOp : NN_BinaryOp<"div", "Quotient", NN_FloatTensor, [NN_Differentiable]>;
def NN_PowOp : NN_BinaryOp<"pow", "Power, as C's pow", NN_FloatTensor,
                           [NN_Differentiable, NN_Wide]>;
def NN_MaxOp : NN_BinaryOp<"max", "The larger, or NaN; a tie halves the gradient",
                           NN_NumberTensor, [NN_Differentiable]>;
def NN_MinOp : NN_BinaryOp<"min", "The smaller, or NaN; a tie halves the gradient",
                           NN_NumberTensor, [NN_Differentiable]>;
def NN_FloorDivOp : NN_BinaryOp<"floor_div", "Quotient rounded down; 0 where `rhs` is 0",
                                NN_IndexTensor>;
def NN_AndOp : NN_BinaryOp<"and", "Bitwise and", NN_BitsTensor>;
def NN_OrOp : NN_BinaryOp<"or", "Bitwise or", NN_BitsTensor>;
def NN_XorOp : NN_BinaryOp<"xor", "Bitwise exclusive or", NN_BitsTensor>;
def NN_HashOp : NN_BinaryOp<"hash", "64 random bits from a key, `lhs`, and a counter, `rhs`",
                            NN_I64Tensor>;

def NN_CopyOp : NN_UnaryOp<"copy", "Its input, laid out in memory of its own", NN_Tensor, []>;
def NN_NegOp : NN_UnaryOp<"neg", "Negation", NN_NumberTensor>;
def NN_AbsOp : NN_UnaryOp<"abs", "Absolute value; its gradient at 0 is 0", NN_NumberTensor>;
def NN_ExpOp : NN_UnaryOp<"exp", "Exponential", NN_FloatTensor,
                          [NN_Differentiable, NN_Wide]>;
def NN_Expm1Op : NN_UnaryOp<"expm1", "exp(x) - 1, accurate near 0", NN_FloatTensor,
                            [NN_Differentiable, NN_Wide]>;
def NN_LogOp : NN_UnaryOp<"log", "Natural logarithm", NN_FloatTensor,
                          [NN_Differentiable, NN_Wide]>;
def NN_Log1pOp : NN_UnaryOp<"log1p", "log(1 + x), accurate near 0", NN_FloatTensor,
                            [NN_Differentiable, NN_Wide]>;
def NN_SqrtOp : NN_UnaryOp<"sqrt", "Square root">;
def NN_SinOp : NN_UnaryOp<"sin", "Sine">;
def NN_CosOp : NN_UnaryOp<"cos", "Cosine">;
def NN_AtanOp : NN_UnaryOp<"atan", "Arc tangent">;
def NN_TanhOp : NN_UnaryOp<"tanh", "Hyperbolic tangent">;
def NN_ErfOp : NN_UnaryOp<"erf", "Error function">;
def NN_FloorOp : NN_UnaryOp<"floor", "Rounds down; its gradient is 0">;
def NN_RoundOp : NN_UnaryOp<"round", "Rounds to the nearest integer, ties to even">;
def NN_FloorPow2Op : NN_UnaryOp<"floor_pow2", "The largest power of two up to |x|; 0 for 0",
                                NN_FloatTensor, []>;
def NN_PinOp : NN_UnaryOp<"pin", "Its input, as `.float()`: autocast keeps what follows in f32",
                          NN_FloatTensor, []>;
def NN_UnpinOp : NN_UnaryOp<"unpin", "Its input, as `.type_as()`: autocast applies again",
                            NN_FloatTensor, []>;
def NN_DetachOp : NN_UnaryOp<"detach", "Its input, through which no gradient flows",
                             NN_FloatTensor, [NN_Decomposable]>;
def NN_RsqrtOp : NN_UnaryOp<"rsqrt", "1 / sqrt(x)", NN_FloatTensor,
                            [NN_Differentiable, NN_Decomposable, NN_Wide]>;
def NN_SigmoidOp : NN_UnaryOp<"sigmoid", "1 / (1 + exp(-x))", NN_FloatTensor,
                              [NN_Differentiable, NN_Decomposable]>;
def NN_SiluOp : NN_UnaryOp<"silu", "x * sigmoid(x)", NN_FloatTensor,
                           [NN_Differentiable, NN_Decomposable]>;
def NN_GeluOp : NN_UnaryOp<"gelu", "x times the normal distribution function at x",
                           NN_FloatTensor, [NN_Differentiable, NN_Decomposable]>;
def NN_GeluTanhOp : NN_UnaryOp<"gelu_tanh", "The tanh approximation of gelu", NN_FloatTensor,
                               [NN_Differentiable, NN_Decomposable]>;

// An activation's slope is an op of its own, so that the forward pass saves its input alone.
def NN_SiluSlopeOp : NN_UnaryOp<"silu_slope", "The derivative of silu", NN_FloatTensor,
                                [NN_Decomposable]>;
def NN_GeluSlopeOp : NN_UnaryOp<"gelu_slope", "The derivative of gelu", NN_FloatTensor,
                                [NN_Decomposable]>;
def NN_GeluTanhSlopeOp : NN_UnaryOp<"gelu_tanh_slope", "The derivative of gelu_tanh",
                                    NN_FloatTensor, [NN_Decomposable]>;

def NN_CompareOp : NN_Op<"compare", [Pure, NN_Pointwise, SameTypeOperands,
    TypesMatchWith<"the result has the operands' shape", "lhs", "result",
                   "::trainc::nn::boolLike($_self)">]> {
  let summary = "Compares elements";
  let description = [{ A comparison with NaN is false, except for `ne`. False is below true. }];
  let arguments = (ins NN_Predicate:$predicate, NN_Tensor:$lhs, NN_Tensor:$rhs);
  let results = (outs NN_BoolTensor:$result);
  let assemblyFormat = "$predicate $lhs `,` $rhs attr-dict `:` type($lhs)";
}

def NN_SelectOp : NN_Op<"select", [Pure, NN_Pointwise, NN_Differentiable,
    AllTypesMatch<["on_true", "on_false", "result"]>,
    TypesMatchWith<"the condition has the result's shape", "result", "condition",
                   "::trainc::nn::boolLike($_self)">]> {
  let summary = "Chooses between two elements";
  let arguments = (ins NN_BoolTensor:$condition, NN_Tensor:$on_true, NN_Tensor:$on_false);
  let results = (outs NN_Tensor:$result);
  let assemblyFormat = "$condition `,` $on_true `,` $on_false attr-dict `:` type($result)";
}

def NN_CastOp : NN_Op<"cast", [Pure, NN_Pointwise, NN_Differentiable,
                               SameOperandsAndResultShape]> {
  let summary = "Converts to another element type";
  let description = [{
    Floats become integers by truncation, and anything but zero becomes true. A narrow float
    converts to and from f32 alone. It rounds to the nearest, ties to even; the 8-bit floats turn
    whatever is too large, infinity included, into their largest value. The gradient of a narrow
    tensor is f32, and is rounded where the tensor is widened.
  }];
  let arguments = (ins NN_Tensor:$input);
  let results = (outs NN_Tensor:$result);
  let assemblyFormat = "$input attr-dict `:` type($input) `to` type($result)";
  let hasFolder = 1;
  let hasVerifier = 1;
}
