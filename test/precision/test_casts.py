"""Casts, bit for bit. A product with an identity matrix shows an operand as it was cast."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from formats import BF16, E4M3, E5M2, FP16
from job import FP8
from probe import Layer, measure
from support.processor import ALL_CPU_ARCHS, require

SIDE = 256
IDENTITY = np.eye(SIDE)

each_cpu_arch = pytest.mark.parametrize("cpu_arch", ALL_CPU_ARCHS)


def as_matrix(magnitudes):
    """With both signs, and filled up with repeats."""
    values = np.concatenate([magnitudes, -magnitudes])
    return np.resize(values, (SIDE, -(-len(values) // SIDE)))


def as_input(matrix, factor=1.0):
    return Layer(matrix[None], np.zeros(matrix.shape), factor * IDENTITY[None])


def around_every_boundary(format):
    """Each value, each boundary, and the f32s beside it, short of those that overflow."""
    boundaries = np.float32(format.boundaries)
    beside = [np.nextafter(boundaries, np.float32(way)) for way in (0, np.inf)]
    values = np.concatenate([format.values, boundaries, *beside])
    return values[values < boundaries[-1]]


def test_the_tables_have_the_published_limits():
    assert (E4M3.values[1], E4M3.values[0x38], E4M3.largest) == (2**-9, 1, 448)
    assert (E5M2.values[1], E5M2.values[0x3C], E5M2.largest) == (2**-16, 1, 57344)
    assert E4M3.round(np.array([17, 19, 2**-10, -1000])).tolist() == [16, 20, 0, -448]
    assert FP16.round(np.array([65519, 65520])).tolist() == [65504, np.inf]


def test_the_tables_agree_with_numpy():
    values = around_every_boundary(FP16)
    assert_array_equal(FP16.round(values), values.astype(np.float16))
    assert_array_equal(BF16.values, (np.arange(0x7F80, dtype=np.uint32) << 16).view(np.float32))


@each_cpu_arch
def test_every_bf16_value_is_cast_to_fp8(job, cpu_arch):
    """These include every FP8 value and boundary. The first delayed scales are 1."""
    require(cpu_arch)
    values = as_matrix(BF16.values)
    zeros = np.zeros(values.shape)
    layers = [
        as_input(values),
        Layer(IDENTITY[None], values.T, zeros[None]),
        Layer(IDENTITY[None], zeros.T, values[None]),
    ]
    x, w, dy = measure(job, layers, **FP8, fp8_recipe="delayed", cpu_arch=cpu_arch)
    assert_array_equal(x["weight_grad"], E4M3.round(values))
    assert_array_equal(w["forward"][0], E4M3.round(values))
    assert_array_equal(dy["weight_grad"].T, E5M2.round(values))


@each_cpu_arch
def test_f32_is_cast_to_bf16(job, cpu_arch):
    require(cpu_arch)
    values = around_every_boundary(BF16)
    small, large = as_matrix(values[values < 1]), as_matrix(values[values >= 1])
    # The factor keeps the gradient's norm finite.
    factor = 2.0**-80
    layers = [as_input(small), as_input(large, factor)]
    of_small, of_large = measure(job, layers, mixed_precision="bf16", cpu_arch=cpu_arch)
    # Kernels take subnormal f32s as zero, and those of bf16 are among them.
    expected = BF16.round(np.where(abs(small) < np.finfo(np.float32).tiny, 0, small))
    assert_array_equal(of_small["weight_grad"], expected)
    assert_array_equal(of_large["weight_grad"] / factor, BF16.round(large))


@each_cpu_arch
def test_f32_is_cast_to_fp16(job, cpu_arch):
    require(cpu_arch)
    values = as_matrix(around_every_boundary(FP16))
    options = {"mixed_precision": "fp16", "fp16_initial_scale": 1, "cpu_arch": cpu_arch}
    (x,) = measure(job, [as_input(values)], **options)
    assert_array_equal(x["weight_grad"], FP16.round(values))
