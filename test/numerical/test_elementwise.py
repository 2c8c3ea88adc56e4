"""Arithmetic, comparisons and activations."""

import numpy as np

from cases import (
    Activation,
    Case,
    Data,
    Given,
    Ids,
    Weight,
    each_case,
    each_expression,
    expressions,
    positive,
)

ON_ANY_NUMBER = """
    -x; abs(x); neg(x); sign(x) * x; floor(x) * x; ceil(x) * x; round(x) * x; trunc(x) * x; exp(x);
    exp2(x); expm1(x); square(x); sin(x); cos(x); sinh(x); cosh(x); tanh(x); erf(x); sigmoid(x);
    x ** 2; x.pow(3); 2 ** x; x ** 0 + x ** 1; 1 - x; x / 3; x % 0.7; x.detach() // 0.7 + x;
    x.fmod(0.7); clamp(x, -0.5, 0.8); x.clamp(min=0.1); x.clamp(max=-0.1); x.clamp_min(0.3);
    x.clamp_max(0.3); atan(3 * x); asinh(3 * x); erfc(x); frac(x);
    nan_to_num(x.masked_fill(x > 1, inf), posinf=5.0); x.detach() * x;
    (x * x.detach()).detach() + x
"""
ON_POSITIVE_NUMBERS = """
    log(x); log2(x); log10(x); log1p(x); sqrt(x); rsqrt(x); reciprocal(x); 2 / x; tan(x / 2);
    x ** 0.5; x ** -0.5; x ** -1; x ** -2; x ** 1.7; asin(x / 1.5 - 0.9); acos(x / 1.5 - 0.9);
    atanh(x / 3); acosh(x + 1); logit(x / 3); x ** x
"""
ACTIVATIONS = """
    relu(x); relu6(x); leaky_relu(x); leaky_relu(x, negative_slope=0.2); elu(x); elu(x, alpha=0.5);
    selu(x); gelu(x); gelu(x, approximate='tanh'); silu(x); mish(x); softplus(x);
    softplus(x, beta=2, threshold=3); logsigmoid(x); softsign(x); hardtanh(x);
    hardtanh(x, -0.3, 2.0); hardsigmoid(x); hardswish(x); threshold(x, 0.5, -2.0); celu(x, 0.7);
    tanhshrink(x); hardshrink(x); softshrink(x, 0.8); relu(x).square(); glu(x)
"""


@each_case(
    expressions(ON_ANY_NUMBER, x=[3, 37]) + expressions(ON_POSITIVE_NUMBERS, x=positive([3, 37]))
)
def test_functions_of_one_tensor(sample, outcome):
    sample.assert_matches(outcome)


@each_expression(ACTIVATIONS, x=Weight([5, 22], std=3))
def test_activations(sample, outcome):
    sample.assert_matches(outcome)


FAR_OUT = Given([-1e4, -200, -89, -30, -10.5, 10.5, 30, 89, 200, 1e4])
SATURATING = """
    sigmoid(x); tanh(x); erf(x); silu(x); gelu(x); gelu(x, approximate='tanh'); softplus(x);
    logsigmoid(x); elu(x); mish(x); exp(-abs(x)); logaddexp(x, -x)
"""


@each_case(
    [Case(f"({code.strip()}) / x.abs().detach()", x=FAR_OUT) for code in SATURATING.split(";")]
)
def test_large_arguments_do_not_overflow(sample, outcome):
    sample.assert_matches(outcome)


@each_case(
    [
        Case("log1p(x * 1e-6) * 1e6", x=[37]),
        Case("expm1(x * 1e-6) * 1e6", x=[37]),
        Case("tanh(x * 1e-6) * 1e6", x=[37]),
        Case("softplus(x - 15) * 1e6", x=[37]),
        Case("x * sin(arange(37).float() * 3000) + cos(arange(37).float() * 3000)", x=[37]),
    ]
)
def test_small_results_and_large_angles_keep_their_digits(sample, outcome):
    sample.assert_matches(outcome)


BROADCASTS = [
    ([], []),
    ([1], [17]),
    ([5, 33], []),
    ([5, 33], [33]),
    ([5, 33], [5, 1]),
    ([5, 1], [1, 33]),
    ([3, 1, 7], [5, 1]),
    ([2, 1, 3, 1, 17], [4, 1, 5, 1]),
    ([1031, 3], [3]),
    ([67, 1031], [67, 1]),
]


@each_case(
    [
        Case(code, a=left, b=positive(right))
        for code in ["a + b", "b - a", "a * b", "a / b"]
        for left, right in BROADCASTS
    ]
)
def test_broadcasting(sample, outcome):
    sample.assert_matches(outcome)


OF_TWO = """
    maximum(a, b); minimum(a, b); max(a, b); a.min(b); b ** a; a % b; a % -b;
    a.detach() // b.detach() + a; add(a, b, alpha=3); a.sub(b, alpha=0.5); mul(a, b); div(a, b);
    div(a, b, rounding_mode='floor') * a; div(a, b, rounding_mode='trunc') * a; logaddexp(a, b);
    atan2(a, b - 1); hypot(a, b); xlogy(a, b); addcmul(a, a, b, value=2); addcdiv(a, a, b);
    prelu(a, b[:, 0]); lerp(a, b, 0.3); lerp(a, b, sigmoid(a)); clamp(a, -b, b);
    where(a > b, a, b * b); where(a < 0, 0.5, b); where(a >= b, a, -2); where(a > 0, 1.0, -1.0) * b;
    a.masked_fill(b > 1, 3.0); a.masked_fill(a < -b, -inf).exp(); (a < b) * a; (a <= b).float() + b;
    a * (a > b); a.ge(b) * b; lt(a, 0.2) * a; (floor(a) == floor(b)) * a; (floor(a) != 0) * a;
    ((a > 0) & (b > 1)) * a; ((a > 0) | (b > 1)) * a; ((a > 0) ^ (b > 1)) * a; ~(a > b) * a;
    logical_and(a > 0, b > 1) * a; logical_or(a > 0, b > 1) * a; logical_not(a > b) * a;
    isnan(log(a.detach())) * a; isinf(a.masked_fill(b > 1, inf)) * a;
    isfinite(a.masked_fill(b > 1, -inf)) * a
"""


@each_expression(OF_TWO, a=[3, 5, 19], b=positive([5, 1]))
def test_functions_of_two_tensors(sample, outcome):
    sample.assert_matches(outcome)


WITH_INTEGERS = """
    x * i; x + i / 4; (i + j) * x; (i - j) * 0.5 + x; (i * j).float() / 9 + x; (i - 5) // 3 * x;
    (i - 5) % 3 * x; (i - 5) // -3 * x; (i - 5) % -3 * x; (i - 5) // (j + 1) * x; i / (j + 1) * x;
    i ** 2 * x; -i * x; abs(i - j) * x; maximum(i, j) * x; clamp(i, 2, 7) * x; (i & 5) * x;
    (i | j) * x; (i ^ j) * x; (i << j) * x; (i - 5 >> 1) * x; (i == j) * x; (i < 4.5) * x;
    where(i > j, i, x); where(i > j, i, j) * x; (i > 3) + x; ((i > 3) + j) * x;
    (i > 3).long() * 3 * x; (3 * x).long() * x; (3 * x).int() + x; i.bool() * x; i.type_as(x) * x;
    sqrt(i) * x; exp(-i) * x; (i + 2 ** 40 - 2 ** 40) * x; (i * 100000007 * 1001 % 13) * x;
    (j + 2 ** 24 + 1 - 2 ** 24) * x
"""


@each_expression(WITH_INTEGERS, x=Activation([21]), i=Ids([21], 11), j=Ids([1], 7, dtype=np.int32))
def test_integers_and_type_promotion(sample, outcome):
    sample.assert_matches(outcome)


@each_case(
    [
        Case("x * y + w", x=Activation(shape), y=Data(shape), w=shape[-1:])
        for shape in [[], [1], [15], [16], [17], [3, 63], [2, 64], [65, 1], [70001]]
    ]
)
def test_lengths_around_a_vector(sample, outcome):
    sample.assert_matches(outcome)


class Kink(Case):
    """A function without a derivative at `x`, and the gradient that PyTorch chooses there."""

    def __init__(self, code, x, gradient):
        super().__init__(f"({code}).sum()", x=Given(x))
        self.gradient = gradient


@each_case(
    [
        Kink("relu(x)", [0, 1], [0, 1]),
        Kink("leaky_relu(x, 0.25)", [0, 1], [0.25, 1]),
        Kink("abs(x)", [0, -1], [0, -1]),
        Kink("clamp(x, -1, 1)", [-1, 1, 2], [1, 1, 0]),
        Kink("x.clamp(min=0)", [0, -1], [1, 0]),
        Kink("hardtanh(x)", [-1, 1, 0], [0, 0, 1]),
        Kink("maximum(x[0], x[1])", [2, 2], [0.5, 0.5]),
        Kink("minimum(x[0], x[1])", [2, 2], [0.5, 0.5]),
        Kink("x.amax(0)", [3, 1, 3, 3, 3], [0.25, 0, 0.25, 0.25, 0.25]),
        Kink("x.max()", [3, 1, 3], [0.5, 0, 0.5]),
        Kink("x.max(0)[0]", [1, 3, 3], [0, 1, 0]),
        Kink("x.norm()", [0, 0], [0, 0]),
        Kink("x ** 2", [0, 1], [0, 2]),
        Kink("x ** 0", [0, 1], [0, 0]),
    ]
)
def test_gradients_at_kinks_and_ties(case, sample, outcome):
    sample.assert_value(outcome)
    np.testing.assert_allclose(outcome.gradients["x"] / sample.probe, case.gradient, atol=1e-6)
