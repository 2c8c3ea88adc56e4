"""Attention with cuDNN, and where cuDNN has no engine."""

import pytest


@pytest.mark.parametrize("lacking", ["forward", "backward"])
def test_attention_without_an_engine_runs_as_ordinary_ops_and_says_so(bench, lacking):
    run = bench.run(bench.build("bf16"), {"no_engine": lacking})
    assert run.messages.count("cuDNN has no engine") == 1
    assert not run.calls("cudnn.")
    bench.assert_matches_cpu(run, "bf16")


def test_full_determinism_takes_the_deterministic_engine(bench):
    usual = bench.run(bench.build("bf16"))
    assert usual.counts["cudnn.nondeterministic"] == usual.counts["cudnn.backward"]
    assert "no engine" not in usual.messages

    run = bench.run(bench.build("deterministic"))
    assert run.counts["cudnn.backward"] == usual.counts["cudnn.backward"]
    assert run.counts["cudnn.nondeterministic"] == 0
