"""The precisions and recipes in which check.tc is trained, and its examples."""

import random
from array import array
from dataclasses import dataclass
from pathlib import Path

from gpu_kit import tensors
from gpu_kit.commands import Options

MODEL = Path(__file__).with_name("check.tc")
VOCAB, SEQ, INNER, COLUMNS = 83, 47, 136, 150

ARCHITECTURES = (80, 89, 90, 100)
WITH_FP8 = (89, 90, 100)
HOPPER = (90,)

# Two steps, of which the last ends in a short micro-batch.
EXAMPLES = 11
TRAINING: Options = {
    "per_device_train_batch_size": 3,
    "per_device_eval_batch_size": 3,
    "gradient_accumulation_steps": 2,
    "num_train_epochs": 1,
    "lr_scheduler_type": "linear",
    # Beside so large an epsilon, AdamW's update still shows the size of a gradient.
    "adam_epsilon": 0.02,
    "learning_rate": 0.1,
    "weight_decay": 0.01,
    # Clipping would carry the network's rounding over to the probe.
    "max_grad_norm": 0,
}


@dataclass(frozen=True)
class Check:
    options: Options
    architectures: tuple[int, ...] = ARCHITECTURES
    # The relative difference from the CPU that is allowed beyond what its own rounding explains.
    slack: float = 1e-4

    def training(self) -> Options:
        return TRAINING | self.options


def fp8(architectures: tuple[int, ...], **options: str) -> Check:
    return Check({"mixed_precision": "fp8", "fp8_exclude": "none", **options}, architectures)


CHECKS = {
    "f32": Check({}),
    # The CPU has no TF32.
    "tf32": Check({"tf32": "true"}, slack=5e-3),
    "bf16": Check({"mixed_precision": "bf16"}),
    "fp16": Check({"mixed_precision": "fp16", "fp16_initial_scale": 1024}),
    "bf16-params": Check({"mixed_precision": "bf16", "param_dtype": "bf16"}),
    "deterministic": Check({"mixed_precision": "bf16", "full_determinism": "true"}),
    "bf16-master": Check({"master_dtype": "bf16"}),
    "tensorwise": fp8(WITH_FP8, fp8_recipe="tensorwise"),
    "delayed": fp8(WITH_FP8, fp8_recipe="delayed"),
    "rowwise": fp8(HOPPER, fp8_recipe="rowwise"),
    "rowwise_with_gw_hp": fp8(HOPPER, fp8_recipe="rowwise_with_gw_hp"),
    "blockwise": fp8(HOPPER, fp8_recipe="blockwise"),
    "msamp-o1": fp8(WITH_FP8, fp8_backend="MSAMP", fp8_opt_level="O1"),
    "msamp-o2": fp8(WITH_FP8, fp8_backend="MSAMP", fp8_opt_level="O2"),
}


def write_examples(path: Path, count: int, seed: int) -> None:
    generator = random.Random(seed)
    tokens = count * SEQ

    def rows(length: int) -> tensors.Tensor:
        """Rows and columns differ in size, so that each has a scale of its own."""
        sizes = [2 ** generator.uniform(-2, 2) for _ in range(length)]
        values = array("f")
        for _ in range(tokens):
            row_size = 2 ** generator.uniform(-3, 1)
            values.extend(generator.gauss(0, row_size * size) for size in sizes)
        return tensors.Tensor([count, SEQ, length], values)

    def ids(choices: list[int]) -> tensors.Tensor:
        return tensors.Tensor([count, SEQ], array("i", generator.choices(choices, k=tokens)))

    vocabulary = list(range(VOCAB))
    ignored = [-100] * 10
    inputs = {"input_ids": ids(vocabulary), "targets": ids(vocabulary + ignored)}
    tensors.save(path, inputs | {"x": rows(INNER), "upstream": rows(COLUMNS)})


def write_data(folder: Path) -> Options:
    """Returns the options that name the files."""
    files = data_files(folder)
    write_examples(files["train_file"], EXAMPLES, seed=1)
    write_examples(files["validation_file"], 2, seed=2)
    return dict(files)


def data_files(folder: Path) -> dict[str, Path]:
    return {f"{name}_file": folder / f"{name}.safetensors" for name in ("train", "validation")}
