"""Losses, on a batch that is whole and on one that is cut."""

import numpy as np
import pytest

from cases import Activation, Case, Data, Ids, each_case, expressions, positive
from measure import Layout

pytestmark = pytest.mark.parametrize("layout", [Layout(5, 5, 1), Layout(5, 3, 2)], ids=str)

CLASSIFICATION = """
    cross_entropy(x.flatten(0, 1), t.flatten()); cross_entropy(x.mT, t);
    cross_entropy(x.flatten(0, 1), t.flatten(), reduction='sum');
    cross_entropy(x.mT, t, reduction='none');
    cross_entropy(x.flatten(0, 1), t.flatten(), label_smoothing=0.2);
    cross_entropy(x.mT, t, reduction='none', label_smoothing=0.2);
    cross_entropy(x.mT, t.clamp(min=0), ignore_index=0);
    cross_entropy(x.mT, t, weight=arange(19) / 9 + 0.5);
    cross_entropy(x.mT, t, weight=arange(19) / 9 + 0.5, label_smoothing=0.2);
    cross_entropy(x[:, :-1].reshape(-1, 19), t[:, 1:].reshape(-1)); cross_entropy(30 * x.mT, t);
    cross_entropy(x.masked_fill(arange(19) > 16, -inf).mT, t.clamp(max=16));
    cross_entropy(x[:, 0], softmax(x[:, 1], -1));
    cross_entropy(x.mT, softmax(x.mT.detach() * 2, 1), label_smoothing=0.1);
    nll_loss(log_softmax(x, -1).flatten(0, 1), t.flatten()); nll_loss(x.mT, t, reduction='sum');
    nll_loss(x.mT, t, weight=arange(19) / 9 + 0.5);
    kl_div(log_softmax(x[:, 0], -1), softmax(x[:, 1], -1), reduction='batchmean');
    kl_div(log_softmax(x[:, 0], -1), log_softmax(x[:, 1], -1), reduction='sum', log_target=True)
"""
REGRESSION = """
    mse_loss(x, y); mse_loss(y, x, reduction='sum'); mse_loss(x, y, reduction='none');
    l1_loss(x, y); smooth_l1_loss(x, y); smooth_l1_loss(x, y, beta=0.4);
    huber_loss(x, y, delta=1.5); soft_margin_loss(x, sign(y));
    multilabel_soft_margin_loss(x, (y > 0).float()); poisson_nll_loss(x, y.abs());
    gaussian_nll_loss(x, y, x.exp()); hinge_embedding_loss(x, sign(y));
    margin_ranking_loss(x, x * w, sign(y), margin=0.3); multi_margin_loss(x, y.argmax(1));
    cosine_embedding_loss(x, y, sign(y[:, 0]), margin=-0.1); triplet_margin_loss(x, y, x * w);
    binary_cross_entropy(sigmoid(x), sigmoid(y));
    binary_cross_entropy_with_logits(x, (y > 0).float());
    binary_cross_entropy_with_logits(100 * x, sigmoid(y), reduction='none');
    binary_cross_entropy_with_logits(x, sigmoid(y), weight=y.abs(), pos_weight=w.detach())
"""


@each_case(
    expressions(CLASSIFICATION, x=Activation([7, 19]), t=Ids([7], 19, ignored=0.3))
    + expressions(REGRESSION, x=Activation([19]), y=Data([19]), w=positive([19]))
    + [
        Case("cross_entropy(x, t)", x=Activation([classes]), t=Ids([], classes, dtype=np.int32))
        for classes in [1, 2, 16, 65, 5003]
    ]
)
def test_losses(sample, outcome):
    sample.assert_matches(outcome)
