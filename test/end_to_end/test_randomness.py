"""Weights, dropout and data order depend on the seed, and never on threads or batch sizes."""

import math
from itertools import combinations

import numpy as np
import pytest

from bigram import ADAMW, INPUTS
from support import safetensors
from support.commands import EXAMPLES, PLAIN_SGD, train
from support.processor import CPU_ARCHS, require


@pytest.mark.parametrize("cpu_arch", CPU_ARCHS)
@pytest.mark.parametrize(
    ("model", "defines"),
    [
        ("gpt2", {"seq": 149, "width": 68, "depth": 2, "drop": 0.1}),
        ("llama", {"seq": 67, "width": 72, "hidden": 1031, "depth": 1, "vocab": 5003}),
    ],
)
def test_any_number_of_threads_gives_the_same_bits(tmp_path, model, defines, cpu_arch):
    require(cpu_arch)
    text = tmp_path / "text.txt"
    np.random.default_rng(0).integers(ord("a"), ord("z"), 9000, np.uint8).tofile(text)
    one, two, three = (
        train(
            EXAMPLES / f"{model}.tc",
            defines=defines,
            train_file=text,
            output_dir=tmp_path / str(threads),
            per_device_train_batch_size=5,
            gradient_accumulation_steps=2,
            threads=threads,
            cpu_arch=cpu_arch,
            **{**ADAMW, "max_steps": 4},
        )
        for threads in [1, 2, 3]
    )
    for other in [two, three]:
        assert other.series("loss") == one.series("loss")
        assert other.series("grad_norm") == one.series("grad_norm")
        np.testing.assert_equal(other.weights, one.weights)


@pytest.fixture(scope="module")
def run_masks(tmp_path_factory):
    """Trains masks.tc on its 12 rows, 6 in a step."""

    def run(batch=6, **options):
        folder = tmp_path_factory.mktemp("masks")
        data = safetensors.save(folder / "rows.safetensors", {"row": np.arange(12, dtype=np.int32)})
        return train(
            INPUTS / "masks.tc",
            train_file=data,
            validation_file=data,
            output_dir=folder,
            per_device_train_batch_size=batch,
            gradient_accumulation_steps=6 // batch,
            **{**PLAIN_SGD, "learning_rate": 0.25, "max_steps": 2, "shuffle": False, **options},
        )

    return run


def masks_of(run):
    """A kept element has the gradient 2, and has moved from 1 to 0.5."""
    for weight in run.weights.values():
        assert np.all(np.isclose(weight, 0.5) | (weight == 1))
    return {name: weight < 1 for name, weight in run.weights.items()}


def assert_unrelated(rows):
    for one, other in combinations(rows, 2):
        assert abs(np.mean(one == other) - 0.5) < 5.5 * 0.5 / math.sqrt(one.size)


def test_masks_differ_between_rows_steps_layers_and_seeds(run_masks):
    runs = [run_masks(seed=seed) for seed in [1, 2]]
    assert_unrelated([row for run in runs for mask in masks_of(run).values() for row in mask])


def test_the_loss_and_its_gradient_use_the_same_masks(run_masks):
    run = run_masks()
    kept = sum(mask.reshape(2, -1).sum(1) for mask in masks_of(run).values())
    assert run.series("loss") == pytest.approx(2 * kept, rel=1e-6)


@pytest.mark.parametrize("batch", [1, 2])
def test_masks_do_not_depend_on_how_the_batch_is_cut(run_masks, batch):
    np.testing.assert_equal(masks_of(run_masks(batch)), masks_of(run_masks()))


def test_dropout_is_off_in_evaluation(run_masks):
    run = run_masks()
    total = sum(weight.sum(dtype=np.float64) for weight in run.weights.values())
    assert run.series("eval_loss") == pytest.approx([total], rel=1e-5)


@pytest.fixture(scope="module")
def initial_weights(tmp_path_factory):
    def weights(**options):
        folder = tmp_path_factory.mktemp("initial")
        data = safetensors.save(folder / "x.safetensors", {"x": np.ones([8, 5], np.float32)})
        model = INPUTS / "initialisers.tc"
        return train(
            model, train_file=data, output_dir=folder, learning_rate=0, max_steps=1, **options
        ).weights

    return weights


def assert_distributed(values, cdf):
    """The Kolmogorov-Smirnov test, at a level that a true sample fails once in a million."""
    values = np.sort(values.ravel())
    distance = np.abs(cdf(values) - (np.arange(values.size) + 0.5) / values.size).max()
    assert distance < 2.7 / math.sqrt(values.size)


def normal(std):
    return np.vectorize(lambda x: (1 + math.erf(x / std / math.sqrt(2))) / 2)


def uniform(low, high):
    return lambda x: (x - low) / (high - low)


def test_initial_weights_have_their_distributions(initial_weights):
    weights = initial_weights()
    assert_distributed(weights["gaussian"], normal(0.3))
    assert_distributed(weights["flat"], uniform(-1, 3))
    assert_distributed(weights["layer.weight"], uniform(-0.05, 0.05))
    assert_distributed(weights["layer.bias"], uniform(-0.05, 0.05))
    assert_distributed(weights["custom.weight"], normal(0.02))
    assert_distributed(weights["table.weight"], normal(1))
    constants = {"fixed": 0.25, "custom.bias": 0, "norm.weight": 1, "norm.bias": 0, "rms.weight": 1}
    for name, value in constants.items():
        assert np.all(weights[name] == value), name


def test_initial_weights_are_independent(initial_weights):
    weights, reseeded = initial_weights(), initial_weights(seed=43)
    gaussian = weights["gaussian"]
    shifted = [np.roll(gaussian, 1, axis) for axis in [0, 1]]
    others = [weights["twin"], weights["table.weight"], weights["flat"] - 1, reseeded["gaussian"]]
    assert_unrelated([values > 0 for values in [gaussian, *shifted, *others]])


def test_initial_weights_depend_on_no_other_option(initial_weights):
    other = initial_weights(per_device_train_batch_size=3, optim="sgd", threads=3, freeze="twin")
    np.testing.assert_equal(other, initial_weights())
