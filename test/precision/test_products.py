"""The three products of every recipe, element by element, on sizes that need padding."""

from functools import partial
from itertools import permutations

import numpy as np
import pytest

from job import FP8
from probe import arguments, assert_products, bounds, check, random_layer
from recipes import FP8_RECIPES, Blockwise, Half, Recipe, Rowwise
from support.processor import in_turn

# Tokens, inputs and outputs.
SHAPES = [(1, 50, 101), (15, 33, 7), (17, 2051, 19), (282, 50, 101), (32, 256, 144)]
SMALL = (17, 50, 101)

CASES = {
    "bf16": (Recipe, {"mixed_precision": "bf16"}),
    **{name: (recipe, {**FP8, "fp8_recipe": name}) for name, recipe in FP8_RECIPES.items()},
}


@pytest.mark.parametrize("turn", [0, 1])
@pytest.mark.parametrize("name", CASES)
def test_products_of_any_shape(job, name, turn):
    recipe, options = CASES[name]
    layers = [random_layer(*shape) for shape in SHAPES[turn::2]]
    check(job, layers, recipe, **options, cpu_arch=in_turn(list(CASES).index(name) + turn))


@pytest.mark.parametrize("turn", [0, 1, 2])
def test_fp16_products_of_any_shape(job, turn):
    layers = [random_layer(*shape, octaves=3) for shape in SHAPES[turn::3]]
    for layer in layers:
        # Without the loss scale, these would be subnormal.
        layer.dy *= 2**-16
    check(job, layers, partial(Half, 65536), mixed_precision="fp16", cpu_arch=in_turn(turn))


def test_the_check_tells_the_recipes_apart():
    layer = random_layer(*SHAPES[3])
    for (one, _), (other, _) in permutations(CASES.values(), 2):
        products = {product: ends[0] for product, ends in bounds(one(), layer).items()}
        with pytest.raises(AssertionError, match="are wrong"):
            assert_products(products, other(), layer)


@pytest.mark.parametrize("form", ["matmul", "einsum", "weight_first"])
def test_a_linear_layer_may_be_written_in_other_ways(job, form):
    check(job, [random_layer(*SMALL)], Rowwise, form=form, **FP8, fp8_recipe="rowwise")


def test_blockwise_takes_the_options_of_its_backend(job):
    check(
        job,
        [random_layer(130, 131, 133)],
        partial(Blockwise, hybrid=True, wide=["forward"]),
        **FP8,
        fp8_recipe="blockwise",
        fp8_format="HYBRID",
        fp8_override_linear_precision="true,false,false",
    )


@pytest.mark.parametrize("name", FP8_RECIPES)
def test_zero_tiny_and_jumping_operands(job, name):
    layer, zero_weight = random_layer(*SMALL, examples=8), random_layer(5, 3, 2, examples=8)
    zero_weight.w[:] = 0
    layer.x[0] = layer.dy[1] = 0
    layer.x[2, 3] = layer.x[2, :, 4] = layer.dy[2, 5] = layer.dy[2, :, 6] = 0
    layer.x[3] *= 1000
    layer.dy[3] /= 1000
    layer.dy[4] *= 2**-30
    layer.x[4] *= 2**30
    recipe, options = CASES[name]
    check(job, [layer, zero_weight], recipe, **options)

    # A subnormal amax must not make a scale infinite. Nor must one just above the subnormals.
    layer.x[6] = layer.dy[6] = 2e-38
    layer.x[1] = layer.dy[2] = layer.x[5] = layer.dy[5] = 1e-40
    zero_weight.w[:] = 1e-40
    run = job.train(**arguments([layer, zero_weight]), **options)
    assert all(np.isfinite(weight).all() for weight in run.weights.values())


@pytest.mark.parametrize("name", FP8_RECIPES)
def test_saturation_hides_no_infinity_and_no_nan(job, name):
    def messages(layer):
        return job.fail(**arguments([layer]), **CASES[name][1])

    for operand in ["x", "w"]:
        for value in [np.inf, -np.inf, np.nan]:
            layer = random_layer(*SMALL)
            getattr(layer, operand).flat[-1] = value
            assert "the loss is non-finite" in messages(layer)

    # Finite in f32, so the loss is too, but infinite in bf16.
    layer = random_layer(*SMALL)
    layer.w[:] = 0
    layer.dy.flat[-1] = np.finfo(np.float32).max
    assert "the gradient norm is non-finite" in messages(layer)
