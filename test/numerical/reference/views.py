"""Functions that make, move or select elements."""

import numpy as np

from reference.tensor import define, op


def sizes_of(arguments):
    """PyTorch takes sizes one by one, or as one sequence."""
    if len(arguments) == 1 and isinstance(arguments[0], list | tuple):
        return tuple(arguments[0])
    return tuple(arguments)


define(
    tensor=np.array,
    arange=np.arange,
    linspace=np.linspace,
    eye=np.eye,
    zeros=lambda *sizes: np.zeros(sizes_of(sizes)),
    ones=lambda *sizes: np.ones(sizes_of(sizes)),
    full=np.full,
    zeros_like=np.zeros_like,
    ones_like=np.ones_like,
    full_like=np.full_like,
    contiguous=lambda x: x,
    clone=lambda x: x,
    reshape=lambda x, *sizes: x.reshape(sizes_of(sizes)),
    view=lambda x, *sizes: x.reshape(sizes_of(sizes)),
    view_as=lambda x, other: x.reshape(other.shape),
    transpose=np.swapaxes,
    t=np.transpose,
    permute=lambda x, *dims: x.transpose(sizes_of(dims)),
    movedim=np.moveaxis,
    unsqueeze=np.expand_dims,
    broadcast_to=np.broadcast_to,
    expand_as=lambda x, other: np.broadcast_to(x, other.shape),
    repeat=lambda x, *counts: np.tile(x, sizes_of(counts)),
    tile=np.tile,
    repeat_interleave=lambda x, repeats, dim=None: np.repeat(x, repeats, dim),
    cat=lambda tensors, dim=0: np.concatenate(tensors, dim),
    stack=lambda tensors, dim=0: np.stack(tensors, dim),
    unbind=lambda x, dim=0: list(np.moveaxis(x, dim, 0)),
    select=lambda x, dim, index: np.take(x, index, dim),
    narrow=lambda x, dim, start, length: np.take(x, range(start, start + length), dim),
    index_select=lambda x, dim, index: np.take(x, index, dim),
    flip=lambda x, dims: np.flip(x, dims),
    roll=lambda x, shifts, dims=None: np.roll(x, shifts, dims),
    tril=lambda x, diagonal=0: np.tril(x, diagonal),
    triu=lambda x, diagonal=0: np.triu(x, diagonal),
    diagonal=lambda x, offset=0, dim1=0, dim2=1: np.diagonal(x, offset, dim1, dim2),
    diag=lambda x, diagonal=0: np.diag(x, diagonal),
    diag_embed=lambda x: x[..., None] * np.eye(x.shape[-1]),
    trace=np.trace,
    diff=lambda x, n=1, dim=-1: np.diff(x, n, dim),
    hstack=np.hstack,
    vstack=np.vstack,
    tensor_split=lambda x, sections, dim=0: np.array_split(x, sections, dim),
    meshgrid=lambda *vectors, indexing: list(np.meshgrid(*vectors, indexing=indexing)),
    take=np.take,
    take_along_dim=np.take_along_axis,
    one_hot=lambda x, num_classes: (x[..., None] == np.arange(num_classes)).astype(np.int64),
    embedding=lambda ids, weight: weight[ids],
)


@op
def flatten(x, start_dim=0, end_dim=-1):
    x = np.atleast_1d(x)
    return x.reshape(*x.shape[:start_dim], -1, *x.shape[end_dim % x.ndim + 1 :])


@op
def unflatten(x, dim, sizes):
    dim %= x.ndim
    return x.reshape(*x.shape[:dim], *sizes, *x.shape[dim + 1 :])


@op
def squeeze(x, dim=None):
    return np.squeeze(x, dim) if dim is None or x.shape[dim] == 1 else x


@op
def expand(x, *sizes):
    sizes = sizes_of(sizes)
    kept = [x.shape[i - len(sizes)] if size == -1 else size for i, size in enumerate(sizes)]
    return np.broadcast_to(x, kept)


@op
def split(x, sizes, dim=0):
    cuts = range(sizes, x.shape[dim], sizes) if isinstance(sizes, int) else np.cumsum(sizes)[:-1]
    return np.split(x, cuts, dim)


@op
def chunk(x, chunks, dim=0):
    return split(x, -(-x.shape[dim] // chunks), dim)


@op
def pad(x, widths, mode="constant", value=0.0):
    pairs = list(zip(widths[::2], widths[1::2], strict=True))[::-1]
    pairs = [(0, 0)] * (x.ndim - len(pairs)) + pairs
    # A negative width cuts.
    for axis, (before, after) in enumerate(pairs):
        x = np.take(x, range(max(-before, 0), x.shape[axis] + min(after, 0)), axis)
    pairs = np.maximum(pairs, 0)
    if mode == "constant":
        return np.pad(x, pairs, constant_values=value)
    return np.pad(x, pairs, {"reflect": "reflect", "replicate": "edge", "circular": "wrap"}[mode])


@op
def unfold(x, dimension, size, step):
    windows = np.lib.stride_tricks.sliding_window_view(x, size, dimension)
    dimension %= x.ndim
    return np.take(windows, range(0, windows.shape[dimension], step), dimension)


def positions(dim, index):
    """The elements that `index` names: along `dim` by its values, elsewhere by its own position."""
    grid = list(np.indices(index.shape))
    grid[dim] = index
    return tuple(grid)


@op
def gather(x, dim, index):
    return x[positions(dim, index)]


@op
def scatter(x, dim, index, src):
    x = x.copy()
    x[positions(dim, index)] = src
    return x


@op
def scatter_add(x, dim, index, src):
    x = x.copy()
    np.add.at(x, positions(dim, index), src)
    return x


@op
def index_add(x, dim, index, source):
    x = x.copy()
    np.add.at(np.moveaxis(x, dim, 0), index, np.moveaxis(source, dim, 0))
    return x


@op
def index_fill(x, dim, index, value):
    x = x.copy()
    np.moveaxis(x, dim, 0)[index] = value
    return x
