"""Dropout. Each case shows its mask in its result, and the reference then uses that mask."""

import numpy as np

from cases import Case, each_case
from reference import keeping


def assert_drops_share(kept, p):
    assert abs(np.mean(~kept) - p) <= 5 * np.sqrt(p * (1 - p) / kept.size)


class Dropping(Case):
    def __init__(self, code, p, **operands):
        super().__init__(code.replace("P", str(p)), **operands)
        self.p = p


@each_case(
    [
        Dropping("dropout(x, P)", 0.5, x=[67, 131]),
        Dropping("dropout(x, p=P)", 0.1, x=[20011]),
        Dropping("dropout(x.T.exp(), P) * w", 0.9, x=[1031, 5], w=[1031]),
        Dropping("dropout(linear(x, w), P)", 0.25, x=[67, 19], w=[37, 19]),
        Dropping("dropout(x.expand(67, 131), P)", 0.5, x=[131]),
        Dropping("dropout(x, P)", 0.0, x=[37]),
    ]
)
def test_the_gradient_uses_the_mask_of_the_value(case, sample, outcome):
    kept = outcome.value != 0
    assert_drops_share(kept, case.p)
    with keeping(kept):
        sample.assert_matches(outcome)


def attention(code, t, s, kv_heads=2):
    """The values start with an identity matrix, so the result starts with the dropped weights."""
    values = f"cat([eye({s}).expand(2, {kv_heads}, {s}, {s}), v], -1)"
    keys = [2, kv_heads, s, 5]
    return Dropping(code.replace("V", values), 0.3, q=[2, 2, t, 5], k=keys, v=keys)


@each_case(
    [
        attention("scaled_dot_product_attention(q, k, V, dropout_p=P)", 19, 23),
        attention("scaled_dot_product_attention(q, k, V, dropout_p=P, is_causal=True)", 149, 149),
        attention("scaled_dot_product_attention(q, k, V, dropout_p=P, enable_gqa=True)", 67, 33, 1),
        attention("dropout(softmax(q @ k.mT * 0.4, -1), P) @ V", 19, 67),
    ]
)
def test_attention_drops_weights(case, sample, outcome):
    kept = outcome.value[..., :-5] != 0
    assert_drops_share(kept[sample.result(sample.weights)[..., :-5] != 0], case.p)
    assert len({head.tobytes() for example in kept for head in example}) == 4
    with keeping(kept):
        sample.assert_matches(outcome)
