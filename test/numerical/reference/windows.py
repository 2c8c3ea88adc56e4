"""Convolution, pooling and resampling, an output position at a time."""

import numpy as np

from reference.tensor import define, op


def per_axis(value, axes):
    return np.broadcast_to(value, axes)


def pad_ends(x, before, after, value=0.0):
    widths = [(0, 0)] * (x.ndim - len(before)) + list(zip(before, after, strict=True))
    return np.pad(x, widths, constant_values=value)


def window(position, size, stride, dilation):
    starts = np.multiply(position, stride)
    return (..., *map(slice, starts, starts + (size - 1) * dilation + 1, dilation))


def per_channel(vector, x):
    return vector.reshape(-1, *[1] * (x.ndim - 2))


def convolve(x, weight, bias=None, stride=1, padding=0, dilation=1, groups=1):
    if x.ndim < weight.ndim:
        return convolve(x[None], weight, bias, stride, padding, dilation, groups)[0]
    size = np.array(weight.shape[2:])
    stride, dilation = per_axis(stride, len(size)), per_axis(dilation, len(size))
    total = (size - 1) * dilation if padding == "same" else 2 * per_axis(padding, len(size))
    x = pad_ends(x, total // 2, total - total // 2)
    counts = (x.shape[2:] - (size - 1) * dilation - 1) // stride + 1
    filters = weight.reshape(groups, len(weight) // groups, -1)
    result = np.zeros([len(x), len(weight), *counts])
    for position in np.ndindex(*counts):
        patch = x[window(position, size, stride, dilation)].reshape(len(x), groups, -1)
        result[..., *position] = np.einsum("bgk,gok->bgo", patch, filters).reshape(len(x), -1)
    return result if bias is None else result + per_channel(bias, result)


def convolve_transposed(
    x, weight, bias=None, stride=1, padding=0, output_padding=0, groups=1, dilation=1
):
    size = np.array(weight.shape[2:])
    stride, padding, dilation = (per_axis(v, len(size)) for v in (stride, padding, dilation))
    lengths = (np.array(x.shape[2:]) - 1) * stride + (size - 1) * dilation + 1 + output_padding
    filters = weight.reshape(groups, len(weight) // groups, -1)
    result = np.zeros([len(x), groups * weight.shape[1], *lengths])
    for position in np.ndindex(*x.shape[2:]):
        terms = np.einsum("bgi,gik->bgk", x[..., *position].reshape(len(x), groups, -1), filters)
        result[window(position, size, stride, dilation)] += terms.reshape(len(x), -1, *size)
    result = result[..., *map(slice, padding, lengths - padding)]
    return result if bias is None else result + per_channel(bias, result)


def pool(combine, x, axes, kernel_size, stride, padding, dilation, ceil_mode):
    """`combine` gets each window, with NaN in the padding, and cut short where that ends."""
    size, padding, dilation = (per_axis(v, axes) for v in (kernel_size, padding, dilation))
    stride = size if stride is None else per_axis(stride, axes)
    lengths = np.array(x.shape[-axes:])
    room = lengths + 2 * padding - (size - 1) * dilation - 1
    counts = (room + (stride - 1) * ceil_mode) // stride + 1
    counts -= (counts - 1) * stride >= lengths + padding
    padded = pad_ends(x, padding, padding, np.nan)
    result = np.zeros([*x.shape[:-axes], *counts])
    for position in np.ndindex(*counts):
        elements = padded[window(position, size, stride, dilation)]
        result[..., *position] = combine(elements.reshape(*x.shape[:-axes], -1))
    return result


def max_pool(axes):
    def function(x, kernel_size, stride=None, padding=0, dilation=1, ceil_mode=False):
        settings = kernel_size, stride, padding, dilation, ceil_mode
        return pool(lambda elements: np.nanmax(elements, -1), x, axes, *settings)

    return function


def avg_pool(axes):
    def function(x, kernel_size, stride=None, padding=0, ceil_mode=False, count_include_pad=True):
        def average(elements):
            return np.nanmean(np.nan_to_num(elements) if count_include_pad else elements, -1)

        return pool(average, x, axes, kernel_size, stride, padding, 1, ceil_mode)

    return function


def adaptive_pool(combine, axes):
    def function(x, output_size):
        for axis, count in enumerate(per_axis(output_size, axes), -axes):
            length = x.shape[axis]
            spans = [
                range(i * length // count, -(-(i + 1) * length // count)) for i in range(count)
            ]
            x = np.stack([combine(x.take(span, axis), axis) for span in spans], axis)
        return x

    return function


for axes in (1, 2, 3):
    define(
        **{
            f"conv{axes}d": convolve,
            f"conv_transpose{axes}d": convolve_transposed,
            f"max_pool{axes}d": max_pool(axes),
            f"avg_pool{axes}d": avg_pool(axes),
            f"adaptive_avg_pool{axes}d": adaptive_pool(np.mean, axes),
            f"adaptive_max_pool{axes}d": adaptive_pool(np.max, axes),
        }
    )


@op
def interpolate(x, size, mode="nearest", align_corners=False):
    for axis, count in enumerate(per_axis(size, x.ndim - 2), 2):
        length = x.shape[axis]
        if mode == "nearest":
            places = np.arange(count) * length // count
        elif align_corners:
            places = np.linspace(0, length - 1, count)
        else:
            places = (np.arange(count) + 0.5) * length / count - 0.5
        shares = np.array([np.interp(places, np.arange(length), unit) for unit in np.eye(length)])
        x = np.moveaxis(np.moveaxis(x, axis, -1) @ shares, -1, axis)
    return x


@op
def batch_norm(x, mean, variance, weight=None, bias=None, training=False, momentum=0.1, eps=1e-5):
    if training:
        axes = (0, *range(2, x.ndim))
        mean, variance = x.mean(axes), x.var(axes)
    x = (x - per_channel(mean, x)) / np.sqrt(per_channel(variance, x) + eps)
    return x if weight is None else x * per_channel(weight, x) + per_channel(bias, x)
