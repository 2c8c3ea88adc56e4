"""Optimizers, schedules, clipping, freezing and starting weights, against numpy."""

import json

import numpy as np
import pytest

from bigram import ADAMW, INPUTS, SGD, batches_of, examples
from support.commands import train

DATA = examples(24)


@pytest.mark.parametrize(
    "options",
    [
        pytest.param(ADAMW, id="AdamW"),
        pytest.param({**ADAMW, "max_grad_norm": 0, "weight_decay": 0}, id="AdamW alone"),
        pytest.param({"learning_rate": 0.01, "adam_epsilon": 1e-6, "max_steps": 6}, id="defaults"),
        pytest.param({**SGD, "max_steps": 6}, id="SGD"),
        pytest.param({**SGD, "max_steps": 6, "max_grad_norm": 100}, id="a limit not reached"),
        pytest.param({**ADAMW, "freeze": "embed.*"}, id="a frozen table"),
        pytest.param({**ADAMW, "freeze": "*.weight"}, id="only a bias trained"),
    ],
)
def test_six_steps_match_numpy(job, options):
    job.assert_same(job.run(DATA, **options), job.expected(batches_of(DATA, 4), **options))


def test_clipping_sees_the_accumulated_gradient(job):
    options = {**SGD, "learning_rate": 10, "max_grad_norm": 0.01, "max_steps": 1}
    run = job.run(DATA, batch=2, accumulation=2, **options)
    job.assert_same(run, job.expected(batches_of(DATA, 4)[:1], **options))
    change = [(run.weights[name] - start).ravel() for name, start in job.weights.items()]
    assert np.linalg.norm(np.concatenate(change)) == pytest.approx(10 * 0.01, rel=1e-4)


def test_frozen_and_unused_parameters_keep_their_bits(job):
    run = job.run(DATA, **ADAMW, freeze="embed.*")
    for name in ["embed.weight", "spare.weight", "spare.bias"]:
        np.testing.assert_array_equal(run.weights[name], job.weights[name])


@pytest.mark.parametrize(("epochs", "steps"), [(None, 9), (1, 3), (1.5, 5)])
def test_epochs_set_the_number_of_steps(job, epochs, steps):
    run = job.run(examples(9), batch=2, accumulation=2, num_train_epochs=epochs)
    assert run.series("step") == list(range(1, steps + 1))
    assert run.series("learning_rate") == pytest.approx(
        [5e-5 * (1 - s / steps) for s in range(steps)]
    )
    assert len(run.series("step_seconds")) == steps


@pytest.mark.parametrize("dtype", [np.float16, np.float64])
def test_starting_weights_of_any_float_type_become_f32(job, dtype):
    narrowed = {name: weight.astype(dtype) for name, weight in job.weights.items()}
    job.weights = {name: weight.astype(np.float32) for name, weight in narrowed.items()}
    run = job.run(DATA, init_from=job.save("other", narrowed), **SGD)
    job.assert_same(run, job.expected(batches_of(DATA, 4)[:2], **SGD))


def test_a_parameter_that_the_starting_weights_lack_is_drawn_and_reported(job):
    del job.weights["hidden.bias"]
    still = {**SGD, "learning_rate": 0}
    run = job.run(DATA, init_from=job.save("partial", job.weights), **still)
    drawn = job.run(DATA, init_from=None, **still).weights["hidden.bias"]
    assert "hidden.bias" in run.messages
    np.testing.assert_equal(run.weights, {**job.weights, "hidden.bias": drawn})


def test_a_module_under_two_names_is_trained_and_saved_once(job):
    options = job.options(DATA, **ADAMW)
    job.assert_same(
        train(INPUTS / "aliased.tc", **options), job.expected(batches_of(DATA, 4), **ADAMW)
    )


@pytest.mark.parametrize("style", ["yaml", "json"])
def test_a_config_file_sets_options_and_a_flag_beats_it(job, style):
    written = {**ADAMW, "learning_rate": 123}
    config = job.folder / "config"
    yaml = "".join(f"{key}: {value}\n" for key, value in written.items())
    config.write_text(yaml if style == "yaml" else json.dumps(written))
    run = job.run(DATA, config_file=config, learning_rate=ADAMW["learning_rate"])
    job.assert_same(run, job.expected(batches_of(DATA, 4), **ADAMW))
