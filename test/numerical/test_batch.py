"""One global batch has one answer, however it is cut and wherever its axis has moved."""

import pytest

from cases import Activation, Data, Ids, each_expression
from measure import Layout

pytestmark = pytest.mark.parametrize(
    "layout", [Layout(5, 1, 5), Layout(5, 4, 2), Layout(5, 7, 1)], ids=str
)

SUMS_OVER_EXAMPLES = """
    x.sum(); x.mean(); x.square().sum() / batch; x.square().sum() / x.shape[0];
    x.square().sum() / (batch * 21); x.square().mean(0).sum(); x.square().sum((1, 2)).sqrt().mean();
    x.exp().mean() * 3 - y.square().mean(); x.transpose(0, 2).square().mean();
    x.permute(1, 0, 2).flatten(0, 1).tanh().mean(); x.flatten().cos().mean();
    x.reshape(-1, 7).logsumexp(-1).mean(); x.flatten(0, 1).T.square().sum(1).mean();
    stack([x, y]).square().mean(); x.expand(2, -1, -1, -1).sin().mean();
    (x * w).mean(0).sum() * w.sum(); einsum('bij,bij->', x, y);
    (x.flatten(0, 1).T @ y.flatten(0, 1)).sum(); (w @ x.flatten(0, 1).T).square().mean();
    (x.square() * (y > 0)).sum() / (y > 0).sum();
    (x.square() * (y > 0)).sum() / (y > 0).sum().clamp(min=1);
    (x * y).sum() / (y.abs().sum() + 1e-3); (x * y).mean() / y.abs().mean();
    ((x * (y > 0)).sum(0) / ((y > 0).sum(0) + 1)).sum(); x.square().mean() + 0.1 * w.square().sum();
    x.square().mean() + 2; (x.square() + w.square().sum()).mean();
    x.square().mean() * exp(-w[0]) + w[0]; w.square().sum() + 0 * y.sum();
    (w.expand(batch, 7) * y[:, 0]).mean(); (ones(batch, 7) * w).sum() + x.mean();
    x[arange(batch), t].square().mean(); (1 / (x.square() + 1)).mean();
    cross_entropy(x[:, 0, :3], t) + 1e-2 * x.logsumexp(-1).square().mean()
"""


@each_expression(SUMS_OVER_EXAMPLES, x=Activation([3, 7]), y=Data([3, 7]), t=Ids([], 3), w=[7])
def test_sums_over_examples_span_the_global_batch(sample, outcome):
    sample.assert_matches(outcome)
