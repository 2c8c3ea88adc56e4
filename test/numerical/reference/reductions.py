"""Reductions, scans and products."""

import numpy as np

from reference.tensor import define, op


def axes_of(dim):
    return tuple(dim) if isinstance(dim, list) else dim


def reduction(function):
    return lambda x, dim=None, keepdim=False: function(x, axis=axes_of(dim), keepdims=keepdim)


def extreme(reduce, locate, of_two):
    """`max` and `min`: of all elements, along an axis with the positions, or of two tensors."""

    def function(x, dim=None, keepdim=False):
        if dim is None:
            return reduce(x)
        if isinstance(dim, np.ndarray):
            return of_two(x, dim)
        return [reduce(x, dim, keepdims=keepdim), locate(x, dim, keepdims=keepdim)]

    return function


define(
    sum=reduction(np.sum),
    mean=reduction(np.mean),
    prod=reduction(np.prod),
    amax=reduction(np.max),
    amin=reduction(np.min),
    argmax=reduction(np.argmax),
    argmin=reduction(np.argmin),
    any=reduction(np.any),
    all=reduction(np.all),
    max=extreme(np.max, np.argmax, np.maximum),
    min=extreme(np.min, np.argmin, np.minimum),
    std=lambda *arguments, **keywords: np.sqrt(var(*arguments, **keywords)),
    cumsum=lambda x, dim: np.cumsum(x, dim),
    cumprod=lambda x, dim: np.cumprod(x, dim),
    cummax=lambda x, dim: [np.maximum.accumulate(x, dim)],
    cummin=lambda x, dim: [np.minimum.accumulate(x, dim)],
    logcumsumexp=lambda x, dim: np.logaddexp.accumulate(x, dim),
    count_nonzero=lambda x, dim=None: np.count_nonzero(x, dim),
    bucketize=lambda x, boundaries: np.searchsorted(boundaries, x),
    isin=np.isin,
    softmax=lambda x, dim: np.exp(log_softmax(x, dim)),
    matmul=np.matmul,
    mm=np.matmul,
    bmm=np.matmul,
    dot=np.dot,
    outer=np.outer,
    inner=np.inner,
    mv=np.matmul,
    kron=np.kron,
    tensordot=lambda x, y, dims=2: np.tensordot(x, y, dims),
    addmm=lambda bias, x, y, beta=1, alpha=1: beta * bias + alpha * x @ y,
    baddbmm=lambda bias, x, y, beta=1, alpha=1: beta * bias + alpha * x @ y,
    bilinear=lambda x, y, weight: np.einsum("...i,oij,...j->...o", x, weight, y),
    einsum=np.einsum,
)


@op
def var(x, dim=None, unbiased=True, keepdim=False, correction=None):
    lost = int(unbiased) if correction is None else correction
    return np.var(x, axes_of(dim), ddof=lost, keepdims=keepdim)


@op
def norm(x, p=2, dim=None, keepdim=False):
    if p == np.inf:
        return np.max(np.abs(x), axes_of(dim), keepdims=keepdim)
    return np.sum(np.abs(x) ** p, axes_of(dim), keepdims=keepdim) ** (1 / p)


@op
def logsumexp(x, dim, keepdim=False):
    axes = axes_of(dim)
    peak = np.max(x, axes, keepdims=True)
    result = peak + np.log(np.sum(np.exp(x - peak), axes, keepdims=True))
    return result if keepdim else np.squeeze(result, axes)


@op
def log_softmax(x, dim):
    return x - logsumexp(x, dim, keepdim=True)


@op
def argsort(x, dim=-1, descending=False):
    return np.argsort(-x if descending else x, dim, kind="stable")


@op
def sort(x, dim=-1, descending=False):
    order = argsort(x, dim, descending)
    return [np.take_along_axis(x, order, dim), order]


@op
def topk(x, k, dim=-1, largest=True):
    return [np.take(part, range(k), dim) for part in sort(x, dim, largest)]


@op
def median(x, dim):
    return [np.take(part, (x.shape[dim] - 1) // 2, dim) for part in sort(x, dim)]
