"""Tied, tiny and uneven parameters are sharded, loaded, trained and saved like any other."""

import numpy as np
import pytest

from support import safetensors
from support.commands import BAD_INPUT, FAILED
from support.ranks import as_ranks, outcome, started
from tiny import ADAMW, INPUTS, assert_same_bits, random_examples


@pytest.mark.parametrize(
    ("ranks", "policy"),
    [
        (2, {}),
        (3, {}),
        (3, {"fsdp_auto_wrap_policy": "NO_WRAP"}),
        (3, {"fsdp_auto_wrap_policy": "SIZE_BASED_WRAP", "fsdp_min_num_params": 2000}),
    ],
    ids=["blocks-2", "blocks-3", "one-unit", "by-size"],
)
def test_a_tied_parameter_stays_one(job, ranks, policy):
    run = job.train(ranks, 6 // ranks, max_steps=5, **policy)
    job.assert_close(run, job.train(1, 6, max_steps=5))


def test_a_tied_parameter_loads_under_either_name(job):
    expected = job.train(3, 2).weights
    table = job.weights["embed.weight"]
    job.weights["head.weight"] = table
    assert_same_bits(job.train(3, 2).weights, expected)
    del job.weights["embed.weight"]
    assert_same_bits(job.train(3, 2).weights, expected)

    # Only the last rank holds the value that differs.
    job.weights["embed.weight"] = table.copy()
    table[-1, -1] += 1
    assert job.fail(3, 2).count("'head.weight' differs from 'embed.weight'") == 1


def test_initial_weights_do_not_depend_on_the_ranks(job):
    job.weights = None
    still = {"learning_rate": 0, "max_steps": 1}
    assert_same_bits(job.train(3, 2, **still).weights, job.train(1, 6, **still).weights)


def test_saved_weights_hold_no_padding(job):
    run = job.train(3, 2, mixed_precision="fp8", fp8_exclude="none", **validation(job))
    shapes = {name: (values.shape, values.dtype) for name, values in run.weights.items()}
    assert shapes == {name: (values.shape, values.dtype) for name, values in job.weights.items()}

    job.weights = run.weights
    loaded = job.train(1, 6, learning_rate=0, **validation(job))
    assert "warning" not in loaded.messages
    assert loaded.series("eval_loss") == pytest.approx(run.series("eval_loss"), rel=5e-3)


def validation(job):
    return {"validation_file": job.save("validation", job.examples)}


@pytest.fixture
def odd(job):
    rng = np.random.default_rng(0)
    shapes = {"scalar": (), "one": (1,), "two": (2,), "matrix": (7, 5)}
    job.model = INPUTS / "odd.tc"
    job.weights = {k: np.array(rng.normal(1, 0.2, v), np.float32) for k, v in shapes.items()}
    job.examples = {"x": rng.normal(0, 0.3, (48, 5)).astype(np.float32)}
    return job


@pytest.mark.parametrize("ranks", [3, 4])
@pytest.mark.parametrize(("precision", "tolerance"), [("no", 1e-4), ("fp16", 5e-3)])
def test_any_shape_is_sharded(odd, ranks, precision, tolerance):
    scale = 256 if precision == "fp16" else None
    run = odd.train(ranks, 12 // ranks, mixed_precision=precision, fp16_initial_scale=scale)
    expected = odd.train(1, 12)
    assert run.series("grad_norm") == pytest.approx(expected.series("grad_norm"), rel=tolerance)
    for name, start in odd.weights.items():
        assert run.weights[name].shape == start.shape
        change = np.linalg.norm(expected.weights[name] - start)
        assert np.linalg.norm(run.weights[name] - expected.weights[name]) < tolerance * change


def test_an_overflow_on_one_rank_skips_the_step_on_all(odd):
    # Example 5 is rank 1's at step 3. Its loss is finite, but not its scaled gradient.
    odd.examples["x"][5] = 300
    output = odd.folder / "output"
    options = {**ADAMW, "mixed_precision": "fp16", "fp16_initial_scale": 1024, "max_steps": 4}
    run = odd.train(2, 1, save_steps=1, output_dir=output, **options)
    assert run.series("skipped") == [False, False, True, False]
    assert run.series("loss_scale") == [1024, 1024, 1024, 512]
    assert run.series("learning_rate")[3] == run.series("learning_rate")[2]

    def saved(step):
        folder = output / f"checkpoint-{step}"
        state = safetensors.load(folder / "state.safetensors")
        moments = {name: values for name, values in state.items() if "exp_avg" in name}
        assert len(moments) == 2 * len(odd.weights)
        return safetensors.load(folder / "model.safetensors") | moments

    assert_same_bits(saved(3), saved(2))
    odd.weights["scalar"] *= 1e4
    message = odd.fail(2, 1, status=FAILED, **{**options, "fp16_initial_scale": 1})
    assert message.count("even at the loss scale 1") == 1


@pytest.mark.parametrize("option", ["train_file", "validation_file", "init_from"])
def test_ranks_must_have_the_same_files(job, option):
    """Each rank finds another file under one relative path, as on machines with their own disks."""
    binary = job.build(2, 3)
    folders = [job.folder / name for name in ("first", "second")]
    for seed, folder in enumerate(folders):
        folder.mkdir()
        weights = {name: values + seed for name, values in job.weights.items()}
        tensors = weights if option == "init_from" else random_examples(24, seed)
        safetensors.save(folder / "own.safetensors", tensors)
    options = {option: "own.safetensors"}
    environments = as_ranks(2)
    with (
        started(binary, env=environments[0], cwd=folders[0], **options) as first,
        started(binary, env=environments[1], cwd=folders[1], **options) as second,
    ):
        (status, message), (other_status, _) = outcome(first), outcome(second)
    assert (status, other_status) == (BAD_INPUT, BAD_INPUT)
    assert "give every machine the same files" in message
