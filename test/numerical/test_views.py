"""Views, slices, indexing, joining and constants."""

import numpy as np

from cases import Activation, Case, Ids, each_case, each_expression

VIEWS = """
    x.reshape(15, 19); x.reshape(-1); x.reshape([19, 5, 3]); x.view(5, -1, 3); x.flatten();
    x.flatten(1); x.flatten(0, 1); x.flatten().unflatten(0, (5, 57)); x.transpose(0, 2);
    x.transpose(-1, -2); x.mT; x[0].T; x[1].t(); x.permute(1, 2, 0); permute(x, (2, 0, 1));
    x.movedim(0, -1); x.unsqueeze(1); x.unsqueeze(-1).squeeze(-1); x[:, :1].squeeze(); x.squeeze(1);
    x.transpose(0, 1).contiguous().view(15, 19); x.transpose(1, 2).reshape(5, 57);
    x.permute(2, 1, 0).reshape(3, 5, 19).transpose(0, 1).flatten(1); x.view_as(x.mT).clone();
    x[:, None].expand(3, 4, 5, 19); x[:, :1].expand(-1, 7, -1); x.expand(2, 3, 5, 19);
    x[0, 0].expand_as(x); x[..., :1].broadcast_to((3, 5, 33));
    x[:, None].expand(3, 2, 5, 19).reshape(6, 95); x.repeat(2, 1, 3); x.repeat(2, 1, 1, 1);
    x.tile((2,)); x.repeat_interleave(3, dim=1); x.repeat_interleave(2, dim=-1); x.flip([-1]);
    flip(x, [0, 1]); x.roll(3, -1); roll(x, (-1, 2), (0, 1)); x.roll(7); x.tril(); x.triu(1);
    tril(x.mT, diagonal=-2); x.diagonal(0, 1, 2); x[0].diagonal(2); diag(x[0, 0], 1); diag_embed(x);
    x[0].trace(); x.unfold(2, 4, 3); x.unfold(1, 2, 1);
    mul(*meshgrid(x[0, 0], x[1, :, 0], indexing='xy'))
"""
SLICES = """
    x[1]; x[-1]; x[1, 2, 3]; x[:, 1:]; x[:, :-1]; x[..., 1:18]; x[..., -3:]; x[..., ::2];
    x[..., 1::2]; x[::2, 1:4:2, 2::5]; x[..., 0]; x[:, -2, None, 3:100]; x[None, ..., None];
    x[..., 2:][..., ::3][..., 1:]; x[:, 1:] - x[:, :-1]; x.flatten()[7:200:3];
    x.mT[:, 3:11].reshape(-1, 4); x.narrow(2, 3, 11); x.tensor_split(4, -1)[3]; x.diff();
    diff(x, 2, 1); x.select(1, 3); x.chunk(2, dim=-1)[1]; x.chunk(3, 1)[2]; x.split(4, dim=-1)[-1];
    split(x, [2, 16, 1], -1)[1]; x.unbind(1)[3] * x.unbind(1)[0]; cat([x[..., 0:0], x], -1)
"""
JOINS = """
    cat([x, y], dim=-1); cat([y, x, y * y], 2); cat([x, x]); cat((x, 2 * x), dim=1); cat([x]);
    cat([x.mT, y.mT], 1).mT; cat([x, y], -1)[..., 17:21]; cat([x, y], -1).reshape(-1, 13);
    cat([-x[..., 10:], x[..., :10]], -1); cat([x, ones(3, 5, 1)], -1); cat([y, y > 0], -1);
    cat([cat([x, y], -1), cat([y, x], -1)], 1); cat(x.split(4, -1)[::-1], -1); hstack([x[0], y[0]]);
    vstack([x[0], x[1, 0]]); stack([x, x * x]); stack([x[..., :7], y], dim=-1).flatten(-2);
    stack([y, -y, y.exp()], 1); stack([x.mean(), y.mean()]); pad(x, (2, 3));
    pad(x, (0, 13), value=1.5); pad(x, [1, 0, 0, 2]); pad(x, (0, 0, 1, -1)); pad(x, (-2, -3));
    pad(x, (1, 1, 1, 1, 1, 1)).exp(); pad(x, (2, 3), mode='reflect');
    pad(x, (2, 3), mode='replicate'); pad(x, (2, 3), mode='circular')
"""
CONSTANTS = """
    x * arange(19); x * arange(3, 41, 2); x * arange(19, 0, -1); x * arange(0, 1.85, 0.1);
    x * linspace(-1, 2, 19); x + zeros(19); x * ones(5, 1); x * full((5, 19), 2.5);
    x + zeros_like(x); x * ones_like(x); x * full_like(x, 3); x @ eye(19); x * ones(5, 19).tril();
    x * tensor([1.5, -2, 0, 4, 5])[:, None]; x * one_hot(arange(5) * 3, 19);
    x * 10000 ** (-arange(19) / 19)
"""
CONSTANT_INDICES = """
    x[arange(7) % 3]; x[:, arange(11) * 3 % 5]; x[..., 18 - arange(19)]; x[[2, 0, 2]];
    x[:, [-1, 0]]; x[arange(3), arange(3) + 1]; x[:, arange(5), arange(5) * 4];
    x[arange(3)[:, None], arange(4)[None, :]]; x[arange(3), :, arange(3) * 5];
    x[0, 0][arange(10)[:, None] - arange(10)[None, :] + 9]; x.index_select(2, arange(40) % 7);
    x.take(arange(40) * 7); x.take_along_dim(x.argsort(1), 1); x.index_fill(2, arange(4) * 3, 0.5);
    x.index_add(1, arange(5) % 2, x * x);
    zeros_like(x).scatter(2, x.topk(2)[1], x.topk(2)[0].softmax(-1));
    x.scatter(1, x.argmax(1, keepdim=True), 2.5); x.gather(2, x.argmax(2, keepdim=True));
    x.gather(0, (x.abs() * 10).long() % 3)
"""


@each_expression(VIEWS, x=[3, 5, 19])
def test_views(sample, outcome):
    sample.assert_matches(outcome)


@each_expression(SLICES, x=[3, 5, 19])
def test_slices(sample, outcome):
    sample.assert_matches(outcome)


@each_expression(JOINS, x=[3, 5, 19], y=[3, 5, 7])
def test_joining_and_padding(sample, outcome):
    sample.assert_matches(outcome)


@each_expression(f"{CONSTANTS};{CONSTANT_INDICES}", x=[3, 5, 19])
def test_constants_and_computed_indices(sample, outcome):
    sample.assert_matches(outcome)


@each_case(
    [
        Case("x.T", x=[131, 67]),
        Case("x.T * y", x=[16, 1031], y=[1031, 16]),
        Case("x.permute(3, 1, 0, 4, 2)", x=[2, 17, 3, 33, 5]),
        Case("x.reshape(7, 33, 3, 4, -1).permute(2, 0, 3, 1, 4)", x=[7, 33, 204]),
        Case("cat([x, y], 1)", x=[257, 65], y=[257, 191]),
    ]
)
def test_larger_copies(sample, outcome):
    sample.assert_matches(outcome)


@each_case(
    [
        Case("embedding(i, w)", w=[11, 19], i=Ids([7], 11)),
        Case("embedding(i, w)", w=[3, 65], i=Ids([301], 3, dtype=np.int32)),
        Case("embedding(i, w)", w=[5003, 1], i=Ids([2, 5], 5003)),
        Case("embedding(i, w) * embedding(j, w)", w=[11, 16], i=Ids([7], 11), j=Ids([1], 11)),
        Case("linear(embedding(i, w), w)", w=[11, 19], i=Ids([7], 11)),
        Case("embedding((i * 7 + 3) % 11, w.T)", w=[19, 11], i=Ids([7], 1000)),
        Case("w[i]", w=[11], i=Ids([7], 11)),
        Case("w[i]", w=[11, 3, 5], i=Ids([], 11)),
        Case("w[i - 11]", w=[11, 3], i=Ids([4], 11)),
        Case("w[i, j]", w=[11, 4, 5], i=Ids([7], 11), j=Ids([1], 4)),
        Case("w[:, i].permute(1, 0, 2)", w=[5, 11], i=Ids([7], 11)),
        Case("w.index_select(0, i)", w=[11, 19], i=Ids([], 11)),
        Case("x[arange(batch), i]", x=Activation([11, 5]), i=Ids([], 11)),
        Case("x.gather(-1, i[..., None])", x=Activation([7, 37]), i=Ids([7], 37)),
        Case("x.gather(2, i)", x=Activation([7, 3]), i=Ids([7, 21], 3)),
        Case("gather(x, 1, i)", x=Activation([7, 19]), i=Ids([9, 19], 7)),
        Case("gather(x, 1, i)", x=Activation([7, 19]), i=Ids([2, 5], 7)),
        Case(
            "x.scatter_add(1, i, y)",
            x=Activation([4, 19]),
            y=Activation([9, 19]),
            i=Ids([9, 19], 4),
        ),
        Case("one_hot(i, 19).float() @ w", w=[19, 5], i=Ids([7], 19)),
    ]
)
def test_indices_from_the_data(sample, outcome):
    sample.assert_matches(outcome)
