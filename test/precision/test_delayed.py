"""Transformer Engine's delayed scales, over steps whose operands grow, shrink and vanish."""

from functools import partial

import numpy as np
import pytest

from formats import BF16
from job import FP8
from probe import Layer, arguments, bounds, check, inputs_of, random_layer
from recipes import Delayed, Recipe, Tensorwise
from support.processor import in_turn

DELAYED = {**FP8, "fp8_backend": "TE"}
SIZES = np.array([1, 40, 1 / 8, 0, 1 / 4, 1 / 50, 1 / 3, 1000, 1, 0, 1 / 20, 3])

CASES = {
    "most_recent": ({}, {}),
    "e4m3": ({"hybrid": False}, {"fp8_format": "E4M3"}),
    "short_history": ({"history": 3}, {"fp8_amax_compute_algo": "max", "fp8_amax_history_len": 3}),
    "long_history": ({"history": 1024}, {"fp8_amax_compute_algo": "max"}),
    "margin": ({"margin": 3}, {"fp8_margin": 3}),
    "interval": ({"interval": 3}, {"fp8_interval": 3}),
    "accumulation": ({}, {"accumulation": 3}),
    "wide_forward": ({"wide": ["forward"]}, {"fp8_override_linear_precision": "true,false,false"}),
    "wide_input_grad": (
        {"wide": ["input_grad"]},
        {"fp8_override_linear_precision": "false,true,false"},
    ),
    "wide_weight_grad": (
        {"wide": ["weight_grad"]},
        {"fp8_override_linear_precision": "false,false,true"},
    ),
    "together": (
        {"history": 2, "margin": 1, "interval": 2},
        {
            "fp8_amax_compute_algo": "max",
            "fp8_amax_history_len": 2,
            "fp8_margin": 1,
            "fp8_interval": 2,
            "accumulation": 2,
        },
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_scales_follow_earlier_steps(job, name):
    layer = random_layer(17, 50, 101, examples=len(SIZES), octaves=3)
    layer.x *= SIZES[:, None, None]
    layer.dy *= SIZES[::-1, None, None]
    settings, options = CASES[name]
    cpu_arch = in_turn(list(CASES).index(name))
    check(job, [layer], partial(Delayed, **settings), **DELAYED, **options, cpu_arch=cpu_arch)


def forward(recipe, layer):
    return BF16.round(recipe.multiply("forward", x=layer.x[0], w=layer.w)[0])


@pytest.mark.parametrize(
    ("options", "in_fp8"),
    [(DELAYED, False), ({**DELAYED, "fp8_use_autocast_during_eval": True}, True), (FP8, True)],
    ids=["te", "te_in_fp8", "ao"],
)
def test_evaluation_uses_the_scales_and_leaves_them(job, options, in_fp8):
    make_recipe = Delayed if "fp8_backend" in options else Tensorwise
    layer = random_layer(17, 50, 101, examples=3, octaves=1)
    trained = make_recipe()
    bounds(trained, layer)

    # Larger than the training data, and with `dy` along the error, so that the loss shows it.
    held_out = Layer(3 * layer.x[:1], layer.w, layer.dy[:1])
    wide, narrow = forward(Recipe(), held_out), forward(trained, held_out)
    held_out.dy[0] = narrow - wide
    validation = job.save("validation", inputs_of([held_out]))
    evaluating = {**options, "validation_file": validation, "eval_strategy": "steps"}

    run = job.train(**arguments([layer]), **evaluating, eval_steps=1)
    expected = ((narrow if in_fp8 else wide) * held_out.dy[0]).sum()
    gap = np.square(narrow - wide).sum()
    assert run.series("eval_loss")[-1] == pytest.approx(expected, abs=0.01 * gap)
    check(job, [layer], make_recipe, **evaluating, eval_steps=1)
