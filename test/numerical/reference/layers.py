"""Linear layers, norms, attention and losses."""

import contextlib

import numpy as np

from reference.elementwise import logsigmoid
from reference.reductions import log_softmax, norm
from reference.tensor import op


@op
def linear(x, weight, bias=None):
    return x @ weight.T + (0 if bias is None else bias)


@op
def rms_norm(x, normalized_shape, weight=None, eps=None):
    eps = float(np.finfo(np.float32).eps) if eps is None else eps
    axes = tuple(range(-len(normalized_shape), 0))
    scaled = x / np.sqrt(np.mean(x * x, axes, keepdims=True) + eps)
    return scaled if weight is None else scaled * weight


@op
def layer_norm(x, normalized_shape, weight=None, bias=None, eps=1e-5):
    centred = x - np.mean(x, tuple(range(-len(normalized_shape), 0)), keepdims=True)
    return rms_norm(centred, normalized_shape, weight, eps) + (0 if bias is None else bias)


@op
def group_norm(x, num_groups, weight=None, bias=None, eps=1e-5):
    groups = x.reshape(len(x), num_groups, -1)
    normed = np.moveaxis(layer_norm(groups, groups.shape[2:], eps=eps).reshape(x.shape), 1, -1)
    normed = normed * (1 if weight is None else weight) + (0 if bias is None else bias)
    return np.moveaxis(normed, -1, 1)


@op
def instance_norm(x):
    return group_norm(x, x.shape[1])


@op
def pairwise_distance(x, y, p=2, eps=1e-6):
    return norm(x - y + eps, p, -1)


@op
def cdist(x, y, p=2):
    return norm(x[..., :, None, :] - y[..., None, :, :], p, -1)


@op
def normalize(x, p=2, dim=1, eps=1e-12):
    return x / np.maximum(norm(x, p, dim, keepdim=True), eps)


@op
def cosine_similarity(x, y, dim=1, eps=1e-8):
    x, y = np.broadcast_arrays(x, y)
    return np.sum(normalize(x, 2, dim, eps) * normalize(y, 2, dim, eps), dim)


KEPT = []


@contextlib.contextmanager
def keeping(mask):
    """Gives dropout its mask. Without one it changes nothing."""
    KEPT.append(mask)
    try:
        yield
    finally:
        KEPT.pop()


@op
def dropout(x, p=0.5):
    return x * KEPT[-1] / (1 - p) if KEPT else x


@op
def scaled_dot_product_attention(
    q,
    k,
    v,
    attn_mask=None,
    dropout_p=0.0,
    is_causal=False,
    scale=None,
    enable_gqa=False,
    softcap=None,
):
    if enable_gqa:
        k, v = (np.repeat(x, q.shape[-3] // x.shape[-3], -3) for x in (k, v))
    scores = q @ k.swapaxes(-1, -2) * (q.shape[-1] ** -0.5 if scale is None else scale)
    if softcap:
        scores = softcap * np.tanh(scores / softcap)
    if is_causal:
        attn_mask = np.tri(*scores.shape[-2:], dtype=bool)
    if attn_mask is not None:
        scores = scores + (
            np.where(attn_mask, 0, -np.inf) if attn_mask.dtype == bool else attn_mask
        )
    # A query that sees no key gives zeros.
    blind = np.all(np.isneginf(scores), -1, keepdims=True)
    weights = np.exp(log_softmax(np.where(blind, 0, scores), -1))
    return dropout(np.where(blind, 0, weights), dropout_p) @ v


def reduce_loss(losses, reduction, count=None):
    if reduction == "mean":
        return np.sum(losses) / (losses.size if count is None else count)
    return np.sum(losses) if reduction == "sum" else losses


def class_loss(log_probs, target, weight, ignore_index, reduction, smoothing):
    log_probs = np.moveaxis(log_probs, min(1, log_probs.ndim - 1), -1)
    classes = log_probs.shape[-1]
    weight = np.ones(classes) if weight is None else weight
    if target.dtype == np.float64:
        wanted = (1 - smoothing) * np.moveaxis(target, 1, -1) + smoothing / classes
        return reduce_loss(-np.sum(wanted * weight * log_probs, -1), reduction)
    counted = target != ignore_index
    target = np.where(counted, target, 0)
    losses = -weight[target] * np.take_along_axis(log_probs, target[..., None], -1)[..., 0]
    if smoothing:
        losses = (1 - smoothing) * losses - smoothing * (log_probs @ weight) / classes
    return reduce_loss(np.where(counted, losses, 0), reduction, np.sum(weight[target] * counted))


@op
def cross_entropy(
    logits, target, weight=None, ignore_index=-100, reduction="mean", label_smoothing=0.0
):
    log_probs = log_softmax(logits, min(1, logits.ndim - 1))
    return class_loss(log_probs, target, weight, ignore_index, reduction, label_smoothing)


@op
def nll_loss(log_probs, target, weight=None, ignore_index=-100, reduction="mean"):
    return class_loss(log_probs, target, weight, ignore_index, reduction, 0.0)


@op
def mse_loss(x, target, reduction="mean"):
    return reduce_loss((x - target) ** 2, reduction)


@op
def l1_loss(x, target, reduction="mean"):
    return reduce_loss(np.abs(x - target), reduction)


@op
def huber_loss(x, target, reduction="mean", delta=1.0):
    error = np.abs(x - target)
    return reduce_loss(
        np.where(error < delta, error**2 / 2, delta * (error - delta / 2)), reduction
    )


@op
def smooth_l1_loss(x, target, reduction="mean", beta=1.0):
    return huber_loss(x, target, reduction, beta) / beta


@op
def binary_cross_entropy(probs, target, weight=1, reduction="mean"):
    losses = -weight * (target * np.log(probs) + (1 - target) * np.log1p(-probs))
    return reduce_loss(losses, reduction)


@op
def binary_cross_entropy_with_logits(x, target, weight=1, reduction="mean", pos_weight=1):
    losses = -weight * (pos_weight * target * logsigmoid(x) + (1 - target) * logsigmoid(-x))
    return reduce_loss(losses, reduction)


@op
def kl_div(log_probs, target, reduction="mean", log_target=False):
    log_wanted = target if log_target else np.log(target)
    losses = np.exp(log_wanted) * (log_wanted - log_probs)
    if reduction == "batchmean":
        return np.sum(losses) / losses.shape[0]
    return reduce_loss(losses, reduction)


@op
def soft_margin_loss(x, target):
    return -np.mean(logsigmoid(target * x))


@op
def multilabel_soft_margin_loss(x, target):
    return binary_cross_entropy_with_logits(x, target)


@op
def poisson_nll_loss(log_rate, target):
    return np.mean(np.exp(log_rate) - target * log_rate)


@op
def gaussian_nll_loss(mean, target, var):
    return np.mean(np.log(var) + (mean - target) ** 2 / var) / 2


@op
def hinge_embedding_loss(x, target, margin=1.0):
    return np.mean(np.where(target == 1, x, np.maximum(margin - x, 0)))


@op
def margin_ranking_loss(x, y, target, margin=0.0):
    return np.mean(np.maximum(margin - target * (x - y), 0))


@op
def multi_margin_loss(x, target, margin=1.0):
    wrong = np.arange(x.shape[1]) != target[:, None]
    return np.mean(wrong * np.maximum(margin + x - np.take_along_axis(x, target[:, None], 1), 0))


@op
def cosine_embedding_loss(x, y, target, margin=0.0):
    cosine = cosine_similarity(x, y)
    return np.mean(np.where(target == 1, 1 - cosine, np.maximum(cosine - margin, 0)))


@op
def triplet_margin_loss(anchor, positive, negative, margin=1.0):
    nearer = pairwise_distance(anchor, positive) - pairwise_distance(anchor, negative)
    return np.mean(np.maximum(nearer + margin, 0))
