"""Losses over more than 2^24 logits, which are computed in chunks of rows."""

from cases import Activation, Ids, Loss, Weight, each_case

SEQUENCE, VOCABULARY = 349, 16411


def language_model(name, code, **more):
    targets = Ids([SEQUENCE], VOCABULARY, ignored=0.2)
    return Loss(code, name, w=Weight([VOCABULARY, 3], std=0.5), t=targets, **more)


@each_case(
    [
        language_model(
            "a bias, and labels that are shifted",
            "cross_entropy(linear(x, w, b)[:, :-1].flatten(0, 1), t[:, 1:].flatten())",
            x=Activation([SEQUENCE, 3]),
            b=[VOCABULARY],
        ),
        language_model(
            "tied weights, a soft cap, smoothing and a z-loss",
            """
            logits = linear(embedding(i, w), w).flatten(0, 1)
            logits = 3 * tanh(logits / 3)
            z_loss = logits.logsumexp(-1).square().mean()
            return cross_entropy(logits, t.flatten(), label_smoothing=0.1) + 0.01 * z_loss
            """,
            i=Ids([SEQUENCE], VOCABULARY),
        ),
    ]
)
def test_a_chunked_loss(sample, outcome):
    sample.assert_matches(outcome)
