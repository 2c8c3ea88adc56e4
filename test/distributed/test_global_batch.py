"""One global batch has one loss and one gradient, however it is dealt to ranks."""

import numpy as np
import pytest

from tiny import IGNORED, SEQ, with_targets


def train_on(job, ranks, batch, accumulation, **options):
    return job.train(ranks, batch, gradient_accumulation_steps=accumulation, **options)


@pytest.mark.parametrize(
    ("layout", "smoothing"), [((1, 1, 4), 0), ((2, 1, 2), 0), ((4, 1, 1), 0), ((2, 1, 2), 0.1)]
)
def test_every_target_weighs_the_same(job, layout, smoothing):
    job.examples = with_targets([1, 3, 7, 12])
    defines = {"smoothing": smoothing} if smoothing else {}
    job.assert_close(train_on(job, *layout, defines=defines), job.train(1, 4, defines=defines))


@pytest.mark.parametrize("counts", [[5, 2, 0, 9], [5, 0, 2, 0]], ids=["micro-batch", "rank"])
def test_a_part_without_targets_adds_nothing(job, counts):
    job.examples = with_targets(counts)
    job.assert_close(train_on(job, 2, 1, 2), job.train(1, 4))


def test_a_step_without_targets_changes_nothing_and_is_reported_once(job):
    job.examples = with_targets([5, 2, 1, 9, 0, 0, 0, 0])
    run = train_on(job, 2, 1, 2)
    assert run.series("loss")[1] is None
    assert run.messages.count("step 2 has no targets") == 1
    job.assert_close_weights(run, job.train(1, 4, max_steps=1))


def test_a_file_without_targets_is_refused_once(job):
    job.examples["targets"][:] = IGNORED
    assert job.fail(2, 1, gradient_accumulation_steps=2).count("no targets") == 1


def evaluation_loss(job, ranks, eval_batch, examples):
    run = job.train(
        ranks,
        4 if ranks == 1 else 1,
        max_steps=1,
        learning_rate=0,
        per_device_eval_batch_size=eval_batch,
        validation_file=job.save("validation", examples),
    )
    (loss,) = run.series("eval_loss")
    return loss


@pytest.mark.parametrize(("ranks", "eval_batch"), [(1, 3), (2, 1), (3, 8)])
def test_the_evaluation_loss_depends_on_neither_batch_nor_ranks(job, ranks, eval_batch):
    examples = with_targets([1, 13, 4, 7, 0, 2, 12, 3, 9, 5, 1])
    expected = evaluation_loss(job, 1, 8, examples)
    assert evaluation_loss(job, ranks, eval_batch, examples) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("count", [22, 2])
def test_evaluation_counts_each_example_once(job, count):
    # The first and the last example have most targets, so a copy of either would show.
    examples = with_targets([SEQ, *[1] * (count - 2), SEQ - 4])
    expected = evaluation_loss(job, 1, 8, examples)
    assert evaluation_loss(job, 3, 8, examples) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    "layout",
    [
        {"fsdp_sharding_strategy": "NO_SHARD"},
        {"fsdp_sharding_strategy": "SHARD_GRAD_OP"},
        {"fsdp_sharding_strategy": "FULL_SHARD"},
        {"parallelism_config_dp_replicate_size": 2},
    ],
    ids=["replicas", "gradients", "full", "hybrid"],
)
def test_clipping_counts_each_element_once(job, layout):
    options = {"max_steps": 1, "learning_rate": 1, "max_grad_norm": 0.01}
    run = job.train(4, 1, **layout, **options)
    expected = job.train(1, 4, **options).series("grad_norm")
    assert expected[0] > 0.1
    assert run.series("grad_norm") == pytest.approx(expected, rel=1e-5)
    changes = [np.linalg.norm(run.weights[name] - start) for name, start in job.weights.items()]
    assert np.linalg.norm(changes) == pytest.approx(0.01, rel=1e-3)
