"""Each precision, recipe and architecture gives the CPU's results, by the path that it should."""

import numpy as np
import pytest

from gpu_kit.checks import CHECKS
from simulated import INPUTS, OTHER_ARCHS
from support import safetensors
from support.commands import TRAINC, call

MICRO_BATCHES, LINEAR_LAYERS, ATTENTIONS = 4, 7, 2

# The kind of the forward and input-gradient products, then any other kind that may run.
PRODUCTS = {
    "f32": ["f32"],
    "tf32": ["tf32"],
    "bf16": ["bf16"],
    "fp16": ["f16"],
    "bf16-params": ["bf16"],
    "bf16-master": ["bf16"],
    "tensorwise": ["fp8.scalar"],
    # Transformer Engine's recipes evaluate in bf16.
    "delayed": ["fp8.scalar", "bf16"],
    "rowwise": ["fp8.row"],
    "rowwise_with_gw_hp": ["fp8.row", "bf16"],
    "blockwise": ["fp8.block", "bf16"],
    "msamp-o1": ["fp8.scalar"],
    "msamp-o2": ["fp8.scalar"],
}


def assert_path(run, check):
    products = run.calls("cublas.")
    products.pop("fast_accumulation", None)
    assert products.keys() == set(PRODUCTS[check])
    passes = 2 if check == "rowwise_with_gw_hp" else 3
    assert products[PRODUCTS[check][0]] >= passes * LINEAR_LAYERS * MICRO_BATCHES
    if check in ("f32", "tf32"):
        assert not run.calls("cudnn.")
    else:
        assert run.counts["cudnn.forward"] > run.counts["cudnn.backward"]
        assert run.counts["cudnn.backward"] >= ATTENTIONS * MICRO_BATCHES


# test_kit.py has the deterministic one.
@pytest.mark.parametrize("check", [name for name in CHECKS if name != "deterministic"])
def test_each_precision_matches_the_cpu(bench, check):
    arch = OTHER_ARCHS.get(check, 90)
    run = bench.run(bench.build(check), {"arch": arch})
    assert f"sm_{arch}" in run.messages
    bench.assert_matches_cpu(run, check)
    assert_path(run, check)


def test_only_forward_products_accumulate_fast(bench):
    counts = bench.run(bench.build("tensorwise")).counts
    assert 0 < counts["cublas.fast_accumulation"] < counts["cublas.fp8.scalar"] / 2


def test_clipping_matches_the_cpu(bench):
    run = bench.run(bench.build("f32"), max_grad_norm=0.1)
    assert min(run.result.metrics["grad_norm"]) > 0.1
    bench.assert_matches_cpu(run, "f32", max_grad_norm=0.1)


@pytest.mark.parametrize(
    ("ran", "expected"), [("bf16", "tensorwise"), ("tensorwise", "rowwise"), ("tf32", "f32")]
)
def test_the_comparison_tells_precisions_apart(bench, ran, expected):
    with pytest.raises(AssertionError, match="probe"):
        bench.assert_matches_cpu(bench.run(bench.build(ran)), expected)


@pytest.mark.parametrize("check", ["tensorwise", "delayed"])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_saturation_hides_no_infinity_and_no_nan(bench, tmp_path, check, value):
    examples = safetensors.load(bench.data["train_file"])
    examples["x"][:, 5, 7] = value
    data = safetensors.save(tmp_path / "data.safetensors", examples)
    assert "step 1" in bench.fail(bench.build(check), {}, train_file=data)


def test_a_maximum_keeps_a_nan(bench, tmp_path):
    x = np.ones((1, 3000), np.float32)
    x[0, 1234] = np.nan
    data = safetensors.save(tmp_path / "data.safetensors", {"x": x})
    call(TRAINC, "build", INPUTS / "maximum.tc", "-o", tmp_path / "train", target="cuda")
    assert "the loss is non-finite" in bench.fail(tmp_path / "train", {}, train_file=data)
