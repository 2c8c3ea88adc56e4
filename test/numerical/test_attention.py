"""Attention, as one op and written out by hand."""

import textwrap

from cases import Activation, Case, Data, Ids, each_case

PROLOGUE = """
t, s = q.size(-2), k.size(-2)
distance = arange(t)[:, None] - arange(s)[None, :]
"""


def attention(
    code, name=None, t=19, s=None, heads=2, kv_heads=None, size=8, value_size=None, **more
):
    s, kv_heads = s or t, kv_heads or heads
    return Case(
        PROLOGUE + textwrap.dedent(code).strip(),
        name or code,
        q=Activation([heads, t, size]),
        k=Activation([kv_heads, s, size]),
        v=Activation([kv_heads, s, value_size or size]),
        **more,
    )


def fused(arguments="", **sizes):
    code = f"return scaled_dot_product_attention(q, k, v, {arguments})"
    return attention(code, arguments or "plain", **sizes)


@each_case(
    [
        fused(arguments, **sizes)
        for arguments in ["", "is_causal=True"]
        for sizes in [
            {"t": 1},
            {"t": 16, "size": 16},
            {"t": 17, "size": 1, "heads": 1},
            {"t": 64, "size": 64, "heads": 1},
            {"t": 65, "size": 17, "heads": 3},
            {"t": 1, "s": 67},
            {"t": 7, "s": 131, "size": 5, "value_size": 33},
            {"t": 131, "s": 7, "size": 33, "value_size": 5},
            {"t": 33, "size": 131, "heads": 1},
            {"t": 531, "size": 5, "heads": 1},
        ]
    ]
)
def test_sizes(sample, outcome):
    sample.assert_matches(outcome)


def masks(t):
    return [
        fused(f"attn_mask=(distance >= 0) & (distance < {t // 3})", t=t),
        fused("attn_mask=distance.abs() <= 2", t=t),
        fused("attn_mask=distance <= 0", t=t),
        fused("attn_mask=distance >= t - s", t=t // 2, s=t),
        fused("attn_mask=distance % 3 == 0", t=t),
        fused("attn_mask=(distance >= 0) | (arange(s) < 5)", t=t),
        fused("attn_mask=arange(t)[:, None] // 8 == arange(s) // 8", t=t),
        fused("attn_mask=zeros(t, s).masked_fill(distance < 0, -inf)", t=t),
        fused("attn_mask=-distance.abs() * tensor([0.5, 0.03])[:, None, None]", t=t),
        fused("attn_mask=bias", t=t, bias=[2, t, t]),
        fused("attn_mask=keep[:, None, None] > 0", t=t, keep=Ids([t], 3)),
        fused(
            "attn_mask=(m[:, None, :, None] == m[:, None, None]) & (distance >= 0)",
            t=t,
            m=Ids([t], 3),
        ),
    ]


@each_case(
    [
        *masks(19),
        *masks(149),
        fused("attn_mask=ones(t, s).tril().bool()"),
        fused("attn_mask=distance == 0"),
        fused("attn_mask=m", m=Data([1, 19, 19])),
        fused("attn_mask=m > -0.5", m=Data([2, 19, 19])),
        fused("attn_mask=bias", bias=[19, 19]),
        fused("attn_mask=bias", bias=[2, 1, 19]),
        fused("attn_mask=bias", bias=Activation([1, 19, 19])),
        fused("attn_mask=table[distance + 18].permute(2, 0, 1)", table=[37, 2]),
        fused("attn_mask=bias.masked_fill(distance < 0, -inf)", bias=[2, 19, 19]),
    ]
)
def test_masks(sample, outcome):
    sample.assert_matches(outcome)


@each_case(
    [
        fused("attn_mask=distance > 0"),
        fused("attn_mask=distance > 139", t=149),
        fused("attn_mask=distance > 99"),
        fused("attn_mask=(distance >= 0) & (distance < 4)", t=149, s=7),
        fused("attn_mask=zeros(t, s).masked_fill(distance < 3, -inf)"),
        fused("attn_mask=(keep[:, None, None] == 0) & (distance >= 0)", keep=Ids([19], 9)),
        fused("attn_mask=(keep[:, None, :, None] > 0).expand(-1, 1, t, s)", keep=Ids([19], 2)),
    ]
)
def test_a_query_that_sees_no_key_gives_zeros(sample, outcome):
    sample.assert_matches(outcome)


SDPA = "scaled_dot_product_attention"


@each_case(
    [
        fused("enable_gqa=True", heads=6, kv_heads=2),
        fused("enable_gqa=True, is_causal=True", heads=3, kv_heads=1, t=149, size=17),
        fused("enable_gqa=True, attn_mask=bias", heads=4, kv_heads=2, s=23, bias=[4, 19, 23]),
        fused("scale=0.9, is_causal=True"),
        fused("scale=-0.5"),
        fused("scale=4.0", t=149),
        fused(heads=3, kv_heads=1),
        attention(f"return {SDPA}(q[:, 0], k[:, 0], v[:, 0], is_causal=True)"),
        attention(f"return {SDPA}(q[:, None], k[:, None], v[:, None])"),
        attention(f"return {SDPA}(q, q, q, is_causal=True)"),
        attention(f"return {SDPA}(q, k.detach(), v.detach())"),
        attention(f"return {SDPA}(q.detach(), k.detach(), v)"),
        attention(f"return {SDPA}(q.mT, k.mT, v.mT)"),
        attention(f"return {SDPA}(latents.expand(batch, 2, 5, 8), k, v)", latents=[2, 5, 8]),
        attention(
            f"return {SDPA}(q, k.repeat_interleave(2, 1), v.repeat_interleave(2, 1))",
            heads=4,
            kv_heads=2,
        ),
        Case(f"{SDPA}(q, k, v, is_causal=True)", q=[19, 8], k=[19, 8], v=[19, 8]),
        Case(
            f"""
            q, k, v = x.reshape(batch, 67, 3, 2, 5).permute(2, 0, 3, 1, 4).unbind(0)
            return {SDPA}(q, k, v, is_causal=True).transpose(1, 2).flatten(2)
            """,
            "heads cut from one projection",
            x=Activation([67, 30]),
        ),
    ]
)
def test_heads_scales_and_layouts(sample, outcome):
    sample.assert_matches(outcome)


def by_hand(weights, **sizes):
    code = f"scores = q @ k.transpose(-2, -1)\nreturn ({weights}) @ v"
    return attention(code, weights, **sizes)


@each_case(
    [
        by_hand("softmax(scores, -1)"),
        by_hand("softmax((scores / 3).masked_fill(distance < 0, -inf), -1)", t=149),
        by_hand("softmax(scores.masked_fill(distance < 0, -inf) * 0.3, -1)", kv_heads=1),
        by_hand("softmax(scores.masked_fill(ones(t, s).tril() == 0, -inf), -1)"),
        by_hand("softmax(scores + full((t, s), -inf).triu(1), -1)"),
        by_hand("softmax(where((distance >= 0) & (distance < 4), scores, -1e9), -1)"),
        by_hand("softmax((scores + bias) * 0.3, -1)", bias=[2, 19, 19]),
        by_hand("softmax(scores * 0.3 + bias, -1)", s=23, bias=[19, 23]),
        by_hand("softmax((2 * tanh(scores / 2)).masked_fill(distance < 0, -inf), -1)"),
        by_hand("softmax(2 * tanh(scores.masked_fill(distance < 0, -inf) / 2), -1)"),
        by_hand("softmax(scores * temperature, -1)", temperature=[2, 1, 1]),
        attention("return softmax((q * 0.3) @ k.mT, -1) @ v"),
        attention(
            "return einsum('bhts,bhsd->bhtd', einsum('bhtd,bhsd->bhts', q, k).softmax(-1), v)"
        ),
    ]
)
def test_written_by_hand(sample, outcome):
    sample.assert_matches(outcome)


@each_case(
    [
        by_hand("softmax(scores, -2)"),
        by_hand("softmax(scores, -1).mT"),
        by_hand("softmax(scores, -1) * (distance >= 0)"),
        by_hand("softmax(scores.masked_fill(distance < 0, 0), -1)"),
        by_hand("softmax(scores.masked_fill(distance < 0, -3), -1)"),
        by_hand("softmax(scores.masked_fill(distance <= 0, -1e9), -1)"),
        by_hand("softmax(scores.masked_fill(m[:, None, :, None] == 0, -1e9), -1)", m=Ids([19], 2)),
        by_hand("softmax(scores.masked_fill(distance < 0, -1e9) * -0.5, -1)"),
        by_hand("softmax(scores, -1) + scores / 9"),
        attention(
            """
            weights = softmax(q @ k.mT, -1)
            return weights @ v + weights[..., :8]
            """,
            "weights used twice",
        ),
    ]
)
def test_what_only_looks_like_attention(sample, outcome):
    sample.assert_matches(outcome)


@each_case(
    [
        fused("softcap=0.7"),
        fused("is_causal=True, enable_gqa=True, softcap=2.0", t=37, heads=4, kv_heads=2),
        fused("distance * 0.3, scale=1.0, softcap=1.5"),
        attention("return softmax(2 * tanh(q @ k.mT / 5) + distance, -1) @ v", "written out"),
    ]
)
def test_the_soft_cap_comes_before_the_mask(sample, outcome):
    sample.assert_matches(outcome)
