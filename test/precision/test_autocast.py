"""Which values autocast rounds, and which it leaves in f32."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from formats import AUTOCAST
from job import INPUTS, distance
from support.processor import in_turn

X, BIAS = np.float32(np.random.default_rng(0).normal(size=(2, 8)))
LISTED = np.float32(np.arange(1, 9) / 10)
FACTOR = np.float32(0.3)

each_format = pytest.mark.parametrize("precision", AUTOCAST)


def assert_values(job, expected, **options):
    """Evaluates expressions of the input `x`, the identity `w` and the parameter `bias`."""
    model = job.folder / "values.tc"
    terms = " + ".join(f"({text}) * taps[{i}].float()" for i, text in enumerate(expected))
    model.write_text(
        "model Values:\n"
        "    w = param([8, 8], constant(0.0))\n"
        "    bias = param([8], constant(0.0))\n"
        f"    taps = param([{len(expected)}, 8], constant(0.0))\n"
        "    def forward(x: f32[batch, 8]):\n"
        f"        return ({terms}).sum()\n"
    )
    weights = {"w": np.eye(8), "bias": BIAS}
    run = job.train(model, {"x": X[None]}, weights, fp16_initial_scale=1, **options)
    for (text, value), tap in zip(expected.items(), run.weights["taps"], strict=True):
        assert_allclose(-tap, value, rtol=1e-6, err_msg=text)


@each_format
def test_each_kind_of_operation_has_its_precision(job, precision):
    rounded = AUTOCAST[precision].round
    y = rounded(X)
    expected = {
        "x @ w": y,
        "linear(x, w, bias)": rounded(y + BIAS),
        "(x @ w) * 0.3": rounded(y * FACTOR),
        "tanh(x @ w)": rounded(np.tanh(y)),
        "(x @ w) * x": y * X,
        "x * bias": X * BIAS,
        "x @ eye(8)": X,
        "(x @ w) ** 2": y**2,
        "exp(x @ w)": np.exp(y),
        "softmax(x @ w, -1)": np.exp(y) / np.exp(y).sum(),
        "rms_norm(x @ w, [8], eps=0.0)": y / np.sqrt(np.mean(y**2)),
        "(x @ w).abs().sum(-1, keepdim=True)": abs(y).sum(),
    }
    assert_values(job, expected, mixed_precision=precision)


@each_format
def test_an_explicit_cast_holds_until_type_as(job, precision):
    y = AUTOCAST[precision].round(X)
    expected = {
        "x.float() @ w.float()": X,
        "(x.to(f32) * 0.3) @ w.type(f32).T": X * FACTOR,
        "x.float() @ w": y,
        "(x @ w).float() * 0.3": y * FACTOR,
        "x.float().type_as(x) @ w.float()": y,
        "x.float().to(x.dtype) @ w.float()": y,
        "x.float().type_as(x @ w)": X,
    }
    assert_values(job, expected, mixed_precision=precision)


def test_an_explicit_cast_keeps_a_layer_out_of_fp8(job):
    assert_values(job, {"x.float() @ w.float()": X}, mixed_precision="fp8", fp8_exclude="none")


@each_format
def test_param_dtype_rounds_parameters_outside_products(job, precision):
    rounded = AUTOCAST[precision].round
    # The taps are parameters too, so their gradients are rounded.
    expected = {"x * bias": rounded(X * np.float32(rounded(BIAS)))}
    assert (expected["x * bias"] != rounded(X * BIAS)).any()
    assert_values(job, expected, param_dtype=precision)


@each_format
def test_buffer_dtype_rounds_listed_numbers_and_no_computed_table(job, precision):
    expected = {
        f"x * tensor({LISTED.tolist()})": X * AUTOCAST[precision].round(LISTED),
        "x * (arange(1, 9) / 10)": X * LISTED,
    }
    assert_values(job, expected, buffer_dtype=precision)


@pytest.mark.parametrize(
    "options",
    [{"mixed_precision": "fp8"}, {"param_dtype": "bf16", "buffer_dtype": "bf16"}],
    ids=["fp8", "all_bf16"],
)
def test_rotary_angles_tell_distant_positions_apart(job, options):
    positions = np.array([256, 257, 8191])
    run = job.train(INPUTS / "rotary.tc", {"positions": np.int32(positions[None])}, **options)
    angles = np.outer(positions, 500000.0 ** -(np.arange(0, 64, 2) / 64))
    expected = np.hstack([np.cos(angles), np.sin(angles)])
    assert_allclose(-run.weights["from_data"], expected, atol=4e-3, rtol=0)
    assert_allclose(-run.weights["from_range"][positions], expected, atol=4e-3, rtol=0)


@pytest.mark.parametrize(
    ("precision", "turn", "least", "most"),
    [("bf16", 0, 5e-4, 1e-2), ("bf16", 2, 5e-4, 1e-2), ("fp16", 1, 5e-5, 1.3e-3)],
)
def test_attention_is_as_near_f32_as_the_format_allows(job, precision, turn, least, most):
    rng = np.random.default_rng(0)
    weights = {
        name: np.float32(rng.normal(size=(heads, 83, 24)))
        for name, heads in [("q", 4), ("k", 2), ("v", 2), ("upstream", 4)]
    }

    def changes(**options):
        run = job.train(INPUTS / "attention.tc", {"one": np.ones(1)}, weights, **options)
        return {name: run.weights[name] - start for name, start in weights.items()}

    wide = changes()
    narrow = changes(mixed_precision=precision, fp16_initial_scale=16, cpu_arch=in_turn(turn))
    for name in weights:
        assert least < distance(narrow[name], wide[name]) < most, name
