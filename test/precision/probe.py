"""Reads the three products of linear layers from a run of probe.tc, and checks them."""

from dataclasses import dataclass

import numpy as np

from job import INPUTS
from recipes import PRODUCTS

PROBE = INPUTS / "probe.tc"

# A large power of two, so that even a small gradient keeps its digits in a weight's change.
LEARNING_RATE = 2.0**48
# The error allowed to an f32 sum, as a share of its terms' magnitudes.
SUM_ERROR = 1e-6


@dataclass
class Layer:
    """The operands; the first axis of `x` and `dy` counts examples."""

    x: np.ndarray
    w: np.ndarray
    dy: np.ndarray

    def __post_init__(self):
        self.x, self.w, self.dy = (np.float32(array) for array in (self.x, self.w, self.dy))


def random_layer(rows, inner, columns, examples=1, octaves=6):
    """Rows and columns differ widely in size, so it matters which values share a scale.

    The sizes cancel along each summed axis, so every term of a product counts.
    """
    rng = np.random.default_rng([rows, inner, columns])
    by_row, by_inner, by_column = (
        2 ** rng.uniform(-octaves, octaves, size) for size in (rows, inner, columns)
    )
    return Layer(
        rng.normal(size=(examples, rows, inner)) * np.outer(by_row, by_inner),
        rng.normal(size=(columns, inner)) * np.outer(by_column, 1 / by_inner),
        rng.normal(size=(examples, rows, columns)) / np.outer(by_row, by_column),
    )


def inputs_of(layers):
    examples = len(layers[0].x)
    return {
        "example": np.arange(examples, dtype=np.int32),
        "x": np.hstack([layer.x.reshape(examples, -1) for layer in layers]),
        "dy": np.hstack([layer.dy.reshape(examples, -1) for layer in layers]),
    }


def arguments(layers, form="linear"):
    """What a `Job` needs to run the layers, each example once."""
    examples = len(layers[0].x)
    return {
        "model": PROBE,
        "inputs": inputs_of(layers),
        "weights": {f"probes.{i}.weight": layer.w for i, layer in enumerate(layers)},
        "learning_rate": LEARNING_RATE,
        "defines": {
            "rows": [layer.x.shape[1] for layer in layers],
            "inner": [layer.w.shape[1] for layer in layers],
            "columns": [layer.w.shape[0] for layer in layers],
            "examples": examples,
            "held": examples > 1,
            "form": form,
        },
    }


def products_of(run, index, layer):
    """Each example's forward product and input gradient, and the sum of the weight gradients."""
    changes = {"weight_grad": run.weights[f"probes.{index}.weight"] - np.float64(layer.w)}
    for product in PRODUCTS:
        if (tap := run.weights.get(f"probes.{index}.{product}_tap")) is not None:
            changes[product] = np.float64(tap)
    return {product: change / -LEARNING_RATE for product, change in changes.items()}


def measure(job, layers, form="linear", **options):
    run = job.train(**arguments(layers, form), **options)
    return [products_of(run, index, layer) for index, layer in enumerate(layers)]


def bounds(recipe, layer, accumulation=1):
    """The least and the largest right value of each element of each product."""
    examples = []
    for x, dy in zip(layer.x, layer.dy, strict=True):
        examples.append(recipe.products(x, layer.w, dy))
        if len(examples) % accumulation == 0:
            recipe.end_step()

    result = {}
    for product in PRODUCTS:
        sums = np.stack([example[product] for example in examples], axis=1)
        exact, magnitude = sums.sum(axis=1) if product == "weight_grad" else sums
        ends = np.stack([exact - SUM_ERROR * magnitude, exact + SUM_ERROR * magnitude])
        if product != "weight_grad":
            ends = recipe.autocast.round(ends)
        result[product] = ends if product == "forward" else ends / recipe.loss_scale
    return result


def assert_products(actual, recipe, layer, accumulation=1):
    for product, (least, most) in bounds(recipe, layer, accumulation).items():
        wrong = np.argwhere(~((least <= actual[product]) & (actual[product] <= most)))
        if len(wrong) > 0:
            first = tuple(wrong[0].tolist())
            raise AssertionError(
                f"{product} of x {layer.x.shape} and w {layer.w.shape}: {len(wrong)} of "
                f"{least.size} are wrong; {first} is {actual[product][first]}, "
                f"not within [{least[first]}, {most[first]}]"
            )


def check(job, layers, make_recipe, accumulation=1, **options):
    measured = measure(job, layers, gradient_accumulation_steps=accumulation, **options)
    for layer, actual in zip(layers, measured, strict=True):
        assert_products(actual, make_recipe(), layer, accumulation)
