"""Attention with cuDNN, and where cuDNN has no engine."""

import numpy as np
import pytest

from simulated import INPUTS, environment, read_counts
from support import safetensors
from support.commands import TRAINC, call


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


def test_the_workspace_grows_to_what_cudnn_asks(tmp_path):
    data = safetensors.save(tmp_path / "data.safetensors", {"x": np.ones(1, np.float32)})
    options = {"mixed_precision": "bf16", "full_determinism": True, "max_steps": 1}
    options |= {"per_device_train_batch_size": 1, "per_device_eval_batch_size": 1}
    options |= {"target": "cuda", "train_file": data, "output_dir": tmp_path}
    env = environment(report=tmp_path / "report")
    call(TRAINC, "run", INPUTS / "many_heads.tc", env=env, **options)
    counts = read_counts(tmp_path / "report")
    assert counts["cudnn.backward"] > 0
    assert counts["bytes.allocated"] > 4096 * 2 * 64 * 128
