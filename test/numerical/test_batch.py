"""One global batch has one answer, however it is cut and wherever its axis has moved."""

import pytest

from cases import Activation, Data, Ids, Loss, each_case, each_expression
from expected import Outcome
from measure import Layout
from support.commands import BAD_INPUT

OPERANDS = {"x": Activation([3, 7]), "y": Data([3, 7]), "t": Ids([], 3), "w": [7]}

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
    (x - y.mean(0)).square().mean();
    cross_entropy(x[:, 0, :3], t) + 1e-2 * x.logsumexp(-1).square().mean()
"""


@pytest.mark.parametrize("layout", [Layout(5, 1, 5), Layout(5, 4, 2), Layout(5, 7, 1)], ids=str)
@each_expression(SUMS_OVER_EXAMPLES, **OPERANDS)
def test_sums_over_examples_span_the_global_batch(sample, outcome):
    sample.assert_matches(outcome)


MIXING_EXAMPLES = """
    (x * (y - y.mean(0)) / y.std(0)).mean(); (x * (y > y.mean())).sum() / (y > y.mean()).sum();
    (x * y.var()).mean(); (x / y.abs().amax()).mean(); (x * softmax(y, 0)).sum();
    (x * y.cumsum(0)).mean(); (x * y.flip([0])).mean(); (x[1:] * y[:-1]).mean(); x[-1].sum();
    x[::2].mean(); x[t].mean(); x[:2].mean(); x.var(); x.var(0).mean(); x.norm(); x.mean().square();
    x.logsumexp(0).mean(); x.mean(0).relu().sum(); x.sum() / x.abs().sum();
    x.sum() / x.abs().sum().detach(); (x - x.mean(0).detach()).square().mean();
    (x.sum((1, 2)) * arange(batch)).mean(); (x.flatten() * arange(batch * 21)).mean();
    (x.flatten(1) @ y.flatten(1).T).mean(); (x.flatten(1) @ y.flatten(1).T).diagonal().mean();
    ((x.flatten(1) @ y.flatten(1).T) * eye(batch)).sum();
    (x.reshape(21, batch).T * y.flatten(1)).mean(); x.reshape(3, -1).square().sum(1).sqrt().sum();
    x.reshape(3, batch, 7)[0].mean(); (x.transpose(0, 1).reshape(batch, 3, 7) * y).mean();
    cat([x, y]).square().mean(); cat([x, y * x]).chunk(2)[1].mean();
    x.repeat(2, 1, 1).square().mean(); (x.repeat(2, 1, 1) * y.repeat_interleave(2, 0)).mean();
    pad(x, (0, 0, 0, 0, 1, 0)).exp().mean(); x.square().sum() / batch ** 0.5;
    x.square().sum() / (batch - 1); x.square().sum() / (batch + 1); x.square().mean() * batch;
    (x * batch).tanh().mean(); (x / batch).square().sum();
    x.square().mean() + w.square().sum() / batch; x.square().mean() + w.square().sum() * batch;
    x.square().sum() / x.numel(); x.square().sum() / len(x); x.square().sum() / ones_like(y).sum();
    layer_norm(x.permute(1, 2, 0), [batch]).pow(3).mean(); softmax(x.flatten(), 0).square().sum();
    scaled_dot_product_attention(x.transpose(0, 1), y.transpose(0, 1), y.transpose(0, 1)).mean();
    x.mean() + (w * y.mean((0, 1))).square().sum(); where(y.sum() > 0, x.mean(), -x.mean());
    x.mean().clamp(max=-5) + w.sum(); (x * y.sum().sqrt().nan_to_num()).mean();
    x.square().mean() * y.mean()
"""


@pytest.mark.parametrize("cpu_arch", ["avx2"])
@pytest.mark.parametrize("layout", [Layout(5, 2, 3)], ids=str)
@each_case([Loss(code.strip(), **OPERANDS) for code in MIXING_EXAMPLES.split(";")])
def test_any_other_loss_is_right_or_is_refused_at_its_line(sample, result):
    if isinstance(result, Outcome):
        sample.assert_matches(result)
    else:
        assert result.done.returncode == BAD_INPUT, result
        assert "cases.tc:2:" in result.done.stderr
        assert "average_tokens_across_devices" in result.done.stderr
