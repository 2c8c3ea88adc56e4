"""Functions of single elements."""

import math

import numpy as np

from reference.tensor import define, define_methods, op

erf = np.vectorize(math.erf, otypes=[float])

define(
    abs=np.abs,
    neg=np.negative,
    sign=np.sign,
    floor=np.floor,
    ceil=np.ceil,
    round=np.rint,
    trunc=np.trunc,
    exp=np.exp,
    exp2=np.exp2,
    expm1=np.expm1,
    log=np.log,
    log2=np.log2,
    log10=np.log10,
    log1p=np.log1p,
    sqrt=np.sqrt,
    rsqrt=lambda x: x**-0.5,
    square=np.square,
    reciprocal=lambda x: 1 / x,
    sin=np.sin,
    cos=np.cos,
    tan=np.tan,
    sinh=np.sinh,
    cosh=np.cosh,
    tanh=np.tanh,
    asin=np.arcsin,
    acos=np.arccos,
    atan=np.arctan,
    asinh=np.arcsinh,
    acosh=np.arccosh,
    atanh=np.arctanh,
    atan2=np.arctan2,
    hypot=np.hypot,
    erf=erf,
    erfc=np.vectorize(math.erfc, otypes=[float]),
    logit=lambda x: np.log(x / (1 - x)),
    frac=lambda x: x - np.trunc(x),
    xlogy=lambda x, y: np.where(x == 0, 0, x * np.log(y)),
    nan_to_num=lambda x, nan=0.0, posinf=None, neginf=None: np.nan_to_num(
        x, True, nan, posinf, neginf
    ),
    addcmul=lambda x, y, z, value=1: x + value * y * z,
    addcdiv=lambda x, y, z, value=1: x + value * y / z,
    add=lambda x, y, alpha=1: x + alpha * y,
    sub=lambda x, y, alpha=1: x - alpha * y,
    mul=np.multiply,
    pow=np.power,
    remainder=np.remainder,
    fmod=np.fmod,
    maximum=np.maximum,
    minimum=np.minimum,
    logaddexp=np.logaddexp,
    lerp=lambda start, end, weight: start + weight * (end - start),
    eq=np.equal,
    ne=np.not_equal,
    lt=np.less,
    le=np.less_equal,
    gt=np.greater,
    ge=np.greater_equal,
    logical_and=np.logical_and,
    logical_or=np.logical_or,
    logical_xor=np.logical_xor,
    logical_not=np.logical_not,
    isnan=np.isnan,
    isinf=np.isinf,
    isfinite=np.isfinite,
    where=np.where,
    masked_fill=lambda x, mask, value: np.where(mask, value, x),
    clamp_min=np.maximum,
    clamp_max=np.minimum,
    relu=lambda x: np.maximum(x, 0),
    relu6=lambda x: np.clip(x, 0, 6),
    leaky_relu=lambda x, negative_slope=0.01: np.where(x > 0, x, negative_slope * x),
    hardtanh=lambda x, min_val=-1.0, max_val=1.0: np.clip(x, min_val, max_val),
    hardsigmoid=lambda x: np.clip(x / 6 + 0.5, 0, 1),
    hardswish=lambda x: x * np.clip(x / 6 + 0.5, 0, 1),
    threshold=lambda x, threshold, value: np.where(x > threshold, x, value),
    prelu=lambda x, weight: np.where(x > 0, x, x * weight.reshape(-1, *[1] * (x.ndim - 2))),
    celu=lambda x, alpha=1.0: alpha * elu(x / alpha),
    tanhshrink=lambda x: x - np.tanh(x),
    hardshrink=lambda x, lambd=0.5: np.where(np.abs(x) > lambd, x, 0),
    softshrink=lambda x, lambd=0.5: x - np.clip(x, -lambd, lambd),
    softsign=lambda x: x / (1 + np.abs(x)),
    silu=lambda x: x * sigmoid(x),
    mish=lambda x: x * np.tanh(softplus(x)),
    selu=lambda x: 1.0507009873554805 * elu(x, 1.6732632423543772),
)

define_methods(
    float=lambda x: x.astype(np.float64),
    long=lambda x: x.astype(np.int64),
    int=lambda x: x.astype(np.int64),
    bool=lambda x: x.astype(bool),
    type_as=lambda x, other: x.astype(other.dtype),
)


@op
def div(x, y, rounding_mode=None):
    rounding = {None: np.positive, "floor": np.floor, "trunc": np.trunc}[rounding_mode]
    return rounding(x / y)


@op
def clamp(x, min=None, max=None):
    x = x if min is None else np.maximum(x, min)
    return x if max is None else np.minimum(x, max)


@op
def logsigmoid(x):
    return -np.logaddexp(0, -x)


@op
def sigmoid(x):
    return np.exp(logsigmoid(x))


@op
def softplus(x, beta=1.0, threshold=20.0):
    return np.where(beta * x > threshold, x, np.logaddexp(0, beta * x) / beta)


@op
def elu(x, alpha=1.0):
    return np.where(x > 0, x, alpha * np.expm1(np.minimum(x, 0)))


@op
def gelu(x, approximate="none"):
    if approximate == "tanh":
        return 0.5 * x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))
    return 0.5 * x * (1 + erf(x / math.sqrt(2)))


@op
def glu(x, dim=-1):
    value, gate = np.split(x, 2, dim)
    return value * sigmoid(gate)
