"""fp16's dynamic loss scale."""

import numpy as np
from numpy.testing import assert_array_equal

from job import LAYER, layer_weights, steady

FP16 = {"mixed_precision": "fp16", "optim": "adamw_torch", "learning_rate": 1e-3}


def test_a_skipped_step_changes_nothing_but_the_scale(job):
    rng = np.random.default_rng(0)
    clean = {name: rng.uniform(0.5, 1, (5, 64)) for name in ["x", "upstream"]}
    overflowing = {name: np.insert(data, 2, 1.0, axis=0) for name, data in clean.items()}
    overflowing["upstream"][2, 17] = 100
    options = {
        **FP16,
        "fp16_initial_scale": 1024,
        "lr_scheduler_type": "constant_with_warmup",
        "warmup_steps": 10,
        "weight_decay": 0.1,
    }
    plain = job.train(LAYER, clean, **options)
    run = job.train(LAYER, overflowing, **options)

    assert run.series("skipped") == [False, False, True, False, False, False]
    assert run.series("loss_scale") == [1024] * 3 + [512] * 3
    rates, norms = plain.series("learning_rate"), plain.series("grad_norm")
    assert run.series("learning_rate") == [*rates[:3], *rates[2:]]
    assert run.series("grad_norm") == [*norms[:2], None, *norms[2:]]
    # Equal only if the moments and AdamW's count stood still too.
    assert_array_equal(run.weights["layer.weight"], plain.weights["layer.weight"])
    assert "skipped 1 of 6 steps" in run.messages


def test_the_scale_doubles_after_2000_clean_steps_in_a_row(job):
    inputs = steady(4012, upstream=2**-4)
    inputs["upstream"][9] = 2
    run = job.train(LAYER, inputs, **FP16)
    assert run.series("loss_scale") == [2**16] * 10 + [2**15] * 2000 + [2**16] * 2000 + [2**17] * 2


def test_an_overflow_in_one_micro_batch_skips_its_step_and_no_other(job):
    inputs = steady(6, upstream=0.25)
    inputs["upstream"][0, 0] = 2
    run = job.train(
        LAYER, inputs, layer_weights(0), mixed_precision="fp16", gradient_accumulation_steps=3
    )
    assert run.series("skipped") == [True, False]
    assert_array_equal(run.weights["layer.weight"], -0.75)


def test_an_overflow_at_the_scale_1_stops_the_run(job):
    messages = job.fail(LAYER, steady(5, upstream=1e5), **FP16, fp16_initial_scale=4)
    assert "at step 3 even at the loss scale 1" in messages


def test_an_overflow_in_the_forward_pass_stops_the_run(job):
    messages = job.fail(LAYER, steady(2, x=65520.0), **FP16)
    assert "the loss is non-finite" in messages
    assert "bf16 may help" in messages
