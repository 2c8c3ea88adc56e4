"""What a run says about its precision, which layers it converts, and that its bits repeat."""

import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from job import FP8, LAYER, steady
from support.commands import BAD_INPUT, EXAMPLES, TRAINC, call

CLASSIFIER = EXAMPLES / "classifier.tc"
F32_STATE = "gradients f32, optimizer state f32"

LINES = {
    "no": ({}, f"weights f32, products f32, {F32_STATE}"),
    "bf16": ({"mixed_precision": "bf16"}, f"weights f32, products bf16, {F32_STATE}"),
    "fp16": (
        {"mixed_precision": "fp16"},
        f"weights f32, products fp16, {F32_STATE}; dynamic loss scaling",
    ),
    "pure_bf16": (
        {"master_dtype": "bf16"},
        "weights bf16, products bf16, gradients bf16, optimizer state bf16",
    ),
    "fp8": (
        FP8,
        f"weights f32, products fp8, {F32_STATE}; "
        "2 of 2 products of linear layers in FP8 (tensorwise)",
    ),
    "rowwise": (
        {**FP8, "fp8_recipe": "rowwise"},
        f"weights f32, products fp8, {F32_STATE}; "
        "2 of 2 products of linear layers in FP8 (rowwise)",
    ),
    "gw_hp": (
        {**FP8, "fp8_recipe": "rowwise_with_gw_hp"},
        f"weights f32, products fp8/bf16, {F32_STATE}; "
        "1 of 2 products of linear layers in FP8 (rowwise_with_gw_hp)",
    ),
    "msamp": (
        {**FP8, "fp8_backend": "MSAMP", "fp8_opt_level": "O2"},
        "weights fp16, products fp8, gradients fp8, optimizer state fp8/fp16; "
        "2 of 2 products of linear layers in FP8 (MS-AMP O2)",
    ),
}


@pytest.mark.parametrize("name", LINES)
def test_a_run_starts_by_naming_its_precision(job, name):
    options, line = LINES[name]
    run = job.train(LAYER, steady(1, upstream=0.25), optim="adamw_torch", **options)
    assert f"precision: {line}" in run.messages.splitlines()
    assert "warning" not in run.messages


def test_fp8_without_a_product_warns_on_every_run(job):
    first, second = (job.train(LAYER, steady(1), mixed_precision="fp8") for _ in range(2))
    assert "reusing the cached build" in second.messages
    for run in (first, second):
        assert run.messages.count("no product is in FP8") == 1
        assert "which --fp8_exclude auto leaves" in run.messages


def test_autocast_without_a_product_warns(job):
    model = job.folder / "gain.tc"
    model.write_text(
        "model Gain:\n"
        "    gain = param([], constant(1.0))\n"
        "    def forward(x: f32[batch]):\n"
        "        return (gain * x).sum()\n"
    )
    inputs = {"x": np.ones(1)}
    assert "no product qualifies" in job.train(model, inputs, mixed_precision="bf16").messages
    assert "has no linear layer" in job.train(model, inputs, mixed_precision="fp8").messages


@pytest.mark.parametrize(
    ("exclude", "converted"),
    [
        (None, {"middle"}),
        ("none", {"first", "middle", "last"}),
        ("mid*", {"first", "last"}),
        ("first.weight,last", {"middle"}),
        ("auto,middle", set()),
    ],
)
def test_fp8_exclude_chooses_the_layers(exclude, converted):
    options = {"mixed_precision": "fp8", "fp8_exclude": exclude}
    program = call(TRAINC, "build", CLASSIFIER, emit="fp8", **options).stdout
    assert set(re.findall(r'fp8\.scaled_matmul .*"(\w+)\.weight"', program)) == converted
    left = set(re.findall(r'fp8\.reason.*"(\w+)\.weight"', program))
    assert left == {"first", "middle", "last"} - converted


def test_an_excluded_layer_trains_as_in_bf16(job):
    rng = np.random.default_rng(0)
    inputs = {name: rng.normal(size=(3, 64)) for name in ["x", "upstream"]}
    excluded = job.train(LAYER, inputs, mixed_precision="fp8", fp8_exclude="layer")
    plain = job.train(LAYER, inputs, mixed_precision="bf16")
    assert_array_equal(excluded.weights["layer.weight"], plain.weights["layer.weight"])


def test_a_glob_that_matches_no_layer_is_refused(job):
    options = {"mixed_precision": "fp8", "fp8_exclude": "head"}
    messages = job.fail(LAYER, steady(1), status=BAD_INPUT, **options)
    assert "'head' matches no linear layer" in messages


@pytest.mark.parametrize(
    "options",
    [
        {"mixed_precision": "bf16"},
        {**FP8, "fp8_recipe": "rowwise"},
        {**FP8, "fp8_backend": "MSAMP"},
    ],
    ids=["bf16", "rowwise", "msamp"],
)
def test_the_bits_do_not_depend_on_threads(job, options):
    # Two steps, of which the last has a short micro-batch.
    tokens = np.random.default_rng(0).integers(256, size=(2, 15, 47), dtype=np.int32)
    one, two = (
        job.train(
            EXAMPLES / "llama.tc",
            {"input_ids": tokens[0], "targets": tokens[1]},
            defines={"depth": 1, "seq": 47},
            optim="adamw_torch",
            learning_rate=1e-3,
            per_device_train_batch_size=4,
            gradient_accumulation_steps=2,
            threads=threads,
            **options,
        )
        for threads in (1, 2)
    )
    assert one.series("loss") == two.series("loss")
    for name, weight in one.weights.items():
        assert_array_equal(weight, two.weights[name], err_msg=name)
