"""The memory that a GPU's generated kernels read and write, counted from the schedule."""

import math
import re

import pytest

from support.commands import EXAMPLES, TRAINC, call

ELEMENT_BYTES = {"f32": 4, "bf16": 2, "f16": 2, "i1": 1, "i32": 4, "i64": 8}
SEQUENCE = 2048


def functions_of(schedule):
    return dict(re.findall(r"^  func\.func (?:private )?@(\S+?)\((.*?)^  }", schedule, re.M | re.S))


def bytes_of(buffer):
    *sizes, element = buffer.split("x")
    return math.prod(map(int, sizes)) * ELEMENT_BYTES[element]


def micro_batch_traffic(shape, depth, batch):
    """Counts each operand of each launch whole, which is the most that a kernel can touch once."""
    schedule = call(
        TRAINC,
        "build",
        EXAMPLES / "llama.tc",
        defines={**shape, "seq": SEQUENCE, "depth": depth},
        emit="schedule",
        target="cuda",
        cuda_arch="sm_90",
        mixed_precision="bf16",
        param_dtype="bf16",
        per_device_train_batch_size=batch,
    ).stdout
    functions = functions_of(schedule)
    launches = re.findall(r"rt\.launch @(\S+?)\((.*)", functions["entry$micro"])
    assert any("lib.attention_grad" in functions[kernel] for kernel, _ in launches)
    return sum(
        bytes_of(buffer)
        for kernel, operands in launches
        if " = lib." not in functions[kernel]
        for buffer in re.findall(r"memref<(\w+)>", operands)
    )


@pytest.mark.parametrize(
    "shape",
    [
        {"width": 4096, "heads": 32, "kv_heads": 8, "hidden": 14336},
        {"width": 768, "heads": 12, "kv_heads": 12, "hidden": 2048},
    ],
)
def test_a_llama_layer_moves_little_more_than_it_must(shape):
    def layer(batch):
        return micro_batch_traffic(shape, 3, batch) - micro_batch_traffic(shape, 2, batch)

    width, hidden = shape["width"], shape["hidden"]
    key_width = width // shape["heads"] * shape["kv_heads"]
    least = 2 * (20 * width + 4 * key_width + 8 * hidden)
    batch = 4
    per_token = layer(batch) / (batch * SEQUENCE)
    assert 0.8 * least < per_token <= 1.2 * least


@pytest.mark.parametrize(
    ("options", "element"),
    [
        ({"mixed_precision": "bf16"}, "f32"),
        ({"mixed_precision": "fp16"}, "f32"),
        ({"master_dtype": "bf16"}, "bf16"),
    ],
)
def test_one_kernel_updates_a_weight_and_its_moments(options, element):
    schedule = call(
        TRAINC, "build", EXAMPLES / "classifier.tc", emit="schedule", target="cuda", **options
    ).stdout
    launches = re.findall(r"rt\.launch .*", functions_of(schedule)["entry$update"])
    buffers = [re.findall(r"memref<75x37x(\w+)>", launch) for launch in launches]
    # The norm reads the gradient. The update reads four tensors and writes three.
    assert [each for each in buffers if each] == [[element], [element] * 7]
