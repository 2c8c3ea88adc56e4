"""Convolution, pooling, resampling and batch norm."""

import numpy as np
import pytest

from cases import Activation, Case, Given, each_case, each_expression, positive
from measure import Layout

# These are compositions of ops that the other tests check for each instruction set.
pytestmark = pytest.mark.parametrize("cpu_arch", ["avx2"])

IMAGES = [2, 4, 7, 6]


@each_case(
    [
        Case("conv2d(x, w, b, padding=1)", x=IMAGES, w=[5, 4, 3, 3], b=[5]),
        Case("conv2d(x, w, None, (2, 1), (0, 2), (1, 2))", x=IMAGES, w=[3, 4, 2, 3]),
        Case("conv2d(x, w, stride=3)", x=IMAGES, w=[5, 4, 3, 3]),
        Case("conv2d(x, w, stride=2)", x=IMAGES, w=[5, 4, 1, 1]),
        Case("conv2d(x, w, padding='same', groups=2)", x=IMAGES, w=[6, 2, 2, 4]),
        Case("conv2d(x, w, b, padding=1, groups=4)", x=IMAGES, w=[4, 1, 3, 3], b=[4]),
        Case("conv1d(x, w, stride=2, padding=3)", x=[3, 40], w=[2, 3, 19]),
        Case("conv3d(x, w, padding=(1, 0, 0))", x=[1, 2, 3, 4, 3], w=[3, 2, 2, 2, 2]),
        Case("conv_transpose2d(x, w, b, 2, 1, 1, 2)", x=[2, 4, 3, 2], w=[4, 3, 3, 2], b=[6]),
        Case("conv_transpose1d(x, w, stride=3, padding=4, dilation=2)", x=[2, 3, 6], w=[3, 2, 2]),
    ]
)
def test_convolutions(sample, outcome):
    sample.assert_matches(outcome)


@each_expression(
    """
    max_pool2d(x, 2); max_pool2d(x, 3, 2, 1); max_pool2d(x, (2, 3), 2, (1, 0), (2, 1), True);
    max_pool1d(x.flatten(2), 11, 4); avg_pool1d(x.flatten(2), 11, 4, 5); avg_pool3d(x, 2);
    avg_pool2d(x, 3, 2, 1, True); avg_pool2d(x, 3, 2, 1, count_include_pad=False);
    adaptive_avg_pool2d(x, 1); adaptive_avg_pool2d(x, (3, 4)); adaptive_max_pool2d(x, (2, 3));
    interpolate(x, (14, 4)); interpolate(x, (9, 4), mode='bilinear');
    interpolate(x, 5, mode='bilinear', align_corners=True)
    """,
    x=IMAGES,
)
def test_pooling_and_resampling(sample, outcome):
    sample.assert_matches(outcome)


@each_case([Case(f"max_pool2d(x, {size})", x=Given(np.ones([1, size, size]))) for size in (2, 9)])
def test_the_first_of_equal_maxima_gets_the_gradient(outcome):
    assert np.flatnonzero(outcome.gradients["x"]).tolist() == [0]


@pytest.mark.parametrize("layout", [Layout(5, 2, 3)], ids=str)
@each_expression(
    """
    max_pool2d(conv2d(x, w, padding=1).tanh(), 2).mean();
    conv2d(x, w[:2, :1], groups=2).sin().mean();
    batch_norm(x, v.log(), v, v, v).square().mean()
    """,
    x=Activation([2, 4, 5]),
    w=[3, 2, 3, 3],
    v=positive([2]),
)
def test_examples_stay_apart(sample, outcome):
    sample.assert_matches(outcome)


@pytest.mark.parametrize("layout", [Layout(5, 7, 1)], ids=str)
@each_expression(
    """
    batch_norm(x, None, None, w, w, True).sin().mean();
    batch_norm(x.transpose(0, 2).flatten(1).T, None, None, training=True).sin().mean()
    """,
    x=Activation([3, 4]),
    w=[3],
)
def test_a_batch_norm_leaves_out_filler_rows(sample, outcome):
    sample.assert_matches(outcome)
