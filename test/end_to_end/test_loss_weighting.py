"""Every target weighs the same, however the examples are cut into batches."""

import numpy as np
import pytest

from bigram import SGD, batches_of, examples, examples_with_targets, loss_and_gradients, rows
from support import safetensors
from support.commands import BAD_INPUT, TRAINC, call, train


@pytest.mark.parametrize("smoothing", [0.0, 0.1])
@pytest.mark.parametrize(("batch", "accumulation"), [(4, 1), (2, 2), (1, 4)])
def test_accumulation_does_not_change_the_loss(job, batch, accumulation, smoothing):
    data = examples_with_targets([1, 3, 7, 12, 13, 2, 2, 5])
    run = job.run(
        data, batch=batch, accumulation=accumulation, defines={"smoothing": smoothing}, **SGD
    )
    job.assert_same(run, job.expected(batches_of(data, 4), smoothing, **SGD))


def test_a_micro_batch_without_targets_adds_nothing(job):
    data = examples_with_targets([0, 0, 7, 12, 13, 2, 0, 0])
    run = job.run(data, batch=2, accumulation=2, **SGD)
    job.assert_same(run, job.expected(batches_of(data, 4), **SGD))


def test_a_step_without_targets_is_reported_and_changes_nothing(job):
    data = examples_with_targets([1, 3, 7, 12, 0, 0, 0, 0, 13, 2, 2, 5])
    run = job.run(data, batch=2, accumulation=2, **{**SGD, "max_steps": 3})
    expected = job.expected(batches_of(data, 4)[::2], **SGD)
    first, last = expected.series("loss")
    assert run.series("loss") == [
        pytest.approx(first, rel=1e-5),
        None,
        pytest.approx(last, rel=1e-5),
    ]
    assert "no targets" in run.messages
    job.assert_same_weights(run, expected)


def test_a_file_without_targets_is_refused(job):
    messages, output_dir = job.stopped(BAD_INPUT, examples_with_targets([0] * 8), **SGD)
    assert "train.safetensors" in messages
    assert "target" in messages
    assert not (output_dir / "model.safetensors").exists()


@pytest.mark.parametrize("count", [5, 6, 7])
def test_the_filler_of_a_short_last_batch_weighs_nothing(job, count):
    data = examples_with_targets([1, 3, 7, 12, 13, 2, 5][:count])
    options = {**SGD, "max_steps": 4}
    run = job.run(data, batch=2, accumulation=2, **options)
    job.assert_same(run, job.expected(2 * batches_of(data, 4), **options))


def test_a_short_last_batch_can_be_dropped(job):
    data = examples(7)
    run = job.run(data, dataloader_drop_last=True, **SGD)
    job.assert_same(run, job.expected(2 * [rows(data, slice(4))], **SGD))


@pytest.mark.parametrize(("count", "eval_batch"), [(11, 1), (11, 3), (22, 8), (2, 8)])
def test_evaluation_counts_each_target_once(job, count, eval_batch):
    # The first example outweighs the others, so a filler row that copied it would show.
    held_out = examples_with_targets([13, *(i % 4 for i in range(1, count))], seed=5)
    run = job.run(
        examples(8),
        validation_file=job.save("validation", held_out),
        per_device_eval_batch_size=eval_batch,
        **SGD,
    )
    expected, _ = loss_and_gradients(run.weights, held_out)
    assert run.metrics[-1]["step"] == 2
    assert run.series("eval_loss") == pytest.approx([expected], rel=1e-5)


def test_evaluation_leaves_training_as_it_was(job):
    data, held_out = examples(16), job.save("validation", examples(5, seed=5))
    options = {**SGD, "max_steps": 4, "batch": 2, "accumulation": 2}
    plain = job.run(data, **options)
    run = job.run(data, validation_file=held_out, eval_strategy="steps", eval_steps=2, **options)
    assert [line["step"] for line in run.metrics if "eval_loss" in line] == [2, 4]
    np.testing.assert_equal(run.weights, plain.weights)


UNCUTTABLE = {
    "the root of a mean": ("(w * x).square().mean().sqrt()", lambda x: np.sqrt(np.mean(x**2))),
    "pairs of examples": ("(w * x @ x.T).square().mean()", lambda x: np.mean((x @ x.T) ** 2)),
    "a statistic of the batch": (
        "(x - (w * x).mean(0)).square().mean()",
        lambda x: x.var(0).mean(),
    ),
    "a maximum over examples": ("(w * x).amax(0).sum()", lambda x: x.max(0).sum()),
    "a product of two means": (
        "(w * x).mean() * (w * x).exp().mean()",
        lambda x: x.mean() * np.exp(x).mean(),
    ),
    "one example": ("(w * x)[0].sum()", lambda x: x[0].sum()),
    "neighbouring examples": (
        "(w * x * x.roll(1, 0)).mean()",
        lambda x: np.mean(x * np.roll(x, 1, 0)),
    ),
}


@pytest.fixture(params=UNCUTTABLE)
def uncuttable(request, tmp_path):
    """A model whose loss is on line 4, and that loss in numpy."""
    code, loss = UNCUTTABLE[request.param]
    model = tmp_path / "whole.tc"
    model.write_text(
        "model Whole:\n"
        "    w = param([], constant(1.0))\n"
        "    def forward(x: f32[batch, 5]):\n"
        f"        return {code}\n"
    )
    return model, loss


def test_a_loss_that_cannot_be_cut_is_refused_with_accumulation(uncuttable, tmp_path):
    model, _ = uncuttable
    done = call(
        TRAINC,
        "build",
        model,
        "-o",
        tmp_path / "train",
        gradient_accumulation_steps=2,
        status=BAD_INPUT,
    )
    assert "whole.tc:4:" in done.stderr
    assert "average_tokens_across_devices" in done.stderr


def run_on_rows(model, x, tmp_path, **options):
    data = safetensors.save(tmp_path / "x.safetensors", {"x": x})
    options = {**SGD, "learning_rate": 0, "per_device_train_batch_size": 3, **options}
    return train(model, train_file=data, shuffle=False, output_dir=tmp_path / "out", **options)


def test_such_a_loss_drops_its_short_last_batch_and_says_so(uncuttable, tmp_path):
    model, loss = uncuttable
    x = np.random.default_rng(2).normal(size=[7, 5]).astype(np.float32)
    run = run_on_rows(model, x, tmp_path, max_steps=3)
    assert run.series("loss") == pytest.approx([loss(x[:3]), loss(x[3:6]), loss(x[:3])], rel=1e-5)
    assert "drop" in run.messages


@pytest.mark.parametrize("uncuttable", ["the root of a mean"], indirect=True)
def test_such_a_loss_can_be_averaged_over_micro_batches(uncuttable, tmp_path):
    model, loss = uncuttable
    x = np.random.default_rng(2).normal(size=[6, 5]).astype(np.float32)
    run = run_on_rows(
        model,
        x,
        tmp_path,
        max_steps=1,
        gradient_accumulation_steps=2,
        average_tokens_across_devices=False,
    )
    mean = (loss(x[:3]) + loss(x[3:])) / 2
    assert run.series("loss") == pytest.approx([mean], rel=1e-5)
    # The loss is proportional to w, which is 1.
    assert run.series("grad_norm") == pytest.approx([mean], rel=1e-5)


@pytest.mark.parametrize("uncuttable", ["the root of a mean"], indirect=True)
def test_such_a_loss_is_evaluated_on_batches_of_the_training_size(uncuttable, tmp_path):
    model, loss = uncuttable
    x = np.random.default_rng(3).normal(size=[9, 5]).astype(np.float32)
    run = run_on_rows(model, x, tmp_path, max_steps=1, validation_file=tmp_path / "x.safetensors")
    mean = np.mean([loss(rows) for rows in np.split(x, 3)])
    assert run.series("eval_loss") == pytest.approx([mean], rel=1e-5)
    assert "per_device_eval_batch_size has no effect" in run.messages


def test_a_loss_that_can_be_cut_is_never_averaged_over_micro_batches(tmp_path):
    model = tmp_path / "mean.tc"
    model.write_text(
        "model Mean:\n"
        "    w = param([], constant(1.0))\n"
        "    def forward(x: f32[batch]):\n"
        "        return (w * x).mean()\n"
    )
    x = np.array([1, 1, 1, 5], np.float32)
    options = {"gradient_accumulation_steps": 2, "average_tokens_across_devices": False}
    run = run_on_rows(model, x, tmp_path, max_steps=1, **options)
    assert run.series("loss") == [2]
    assert "average_tokens_across_devices has no effect" in run.messages


def test_a_bad_index_that_feeds_only_a_denominator_is_reported(tmp_path):
    model = tmp_path / "weighted.tc"
    model.write_text(
        "model Weighted:\n"
        "    w = param([], constant(1.0))\n"
        "    def forward(x: i32[batch]):\n"
        "        return (w * x).sum() / tensor([1.0, 2.0, 3.0])[x + 1].sum()\n"
    )
    data = safetensors.save(tmp_path / "x.safetensors", {"x": np.array([0, 76, 1], np.int32)})
    done = call(TRAINC, "run", model, train_file=data, output_dir=tmp_path, status=BAD_INPUT)
    assert "index 77" in done.stderr
    assert "weighted.tc:4:" in done.stderr
