"""The stages that `--emit` prints, and the memory that the last of them plans."""

import re

import pytest

from support.commands import EXAMPLES, TRAINC, TRAINC_OPT, call

STAGES = ["graph", "autocast", "grad", "fused", "schedule"]


def emit(model, stage, **options):
    return call(TRAINC, "build", EXAMPLES / f"{model}.tc", emit=stage, **options).stdout


@pytest.mark.parametrize("stage", STAGES)
@pytest.mark.parametrize("model", ["gpt2", "llama"])
def test_a_printed_stage_parses_and_prints_the_same(tmp_path, model, stage):
    (tmp_path / "emitted.mlir").write_text(emit(model, stage, gradient_accumulation_steps=2))
    printed = call(TRAINC_OPT, tmp_path / "emitted.mlir").stdout
    assert {"gpt2": "wte.weight", "llama": "q_proj.weight"}[model] in printed
    (tmp_path / "printed.mlir").write_text(printed)
    assert call(TRAINC_OPT, tmp_path / "printed.mlir").stdout == printed


@pytest.mark.parametrize("model", sorted(path.stem for path in EXAMPLES.glob("*.tc")))
def test_every_example_is_planned_the_same_way_twice(model):
    assert emit(model, "schedule") == emit(model, "schedule")


@pytest.mark.parametrize(("cpu_arch", "wide"), [("avx2", False), ("avx512", True)])
def test_the_assembly_keeps_to_its_instruction_set(cpu_arch, wide):
    assembly = emit("gpt2", "asm", cpu_arch=cpu_arch, defines={"depth": 1})
    assert "vfmadd" in assembly
    assert ("zmm" in assembly) == wide


LLAMA_8B = {
    "vocab": 128256,
    "seq": 8192,
    "width": 4096,
    "hidden": 14336,
    "heads": 32,
    "kv_heads": 8,
    "depth": 3,
}
TOKENS = 4 * 8192
F32 = 4
# The weight, its gradient and AdamW's two moments.
STATE_PER_PARAMETER = 4 * F32


def parameters(vocab, width, hidden, heads, kv_heads, depth, **_):
    layer = (
        2 * width * width + 2 * width * (width // heads * kv_heads) + 3 * width * hidden + 2 * width
    )
    return 2 * vocab * width + depth * layer + width


def arena_bytes(sizes, **options):
    batch = TOKENS // sizes["seq"]
    schedule = emit(
        "llama",
        "schedule",
        defines=sizes,
        per_device_train_batch_size=batch,
        per_device_eval_batch_size=batch,
        **options,
    )
    return int(re.search(r"rt\.arena_bytes = (\d+)", schedule)[1])


def activation_bytes(**changes):
    sizes = {**LLAMA_8B, **changes}
    return arena_bytes(sizes) - STATE_PER_PARAMETER * parameters(**sizes)


def test_the_arena_of_a_large_model_lies_between_independent_bounds():
    assert parameters(**{**LLAMA_8B, "depth": 32}) == 8_030_261_248
    width, hidden, depth = (LLAMA_8B[name] for name in ["width", "hidden", "depth"])
    # Without recompute a layer keeps, for each token, at least the gate's and the up projection's
    # results and the inputs of its two norms. It needs no more than the seven wide values and
    # three hidden ones that its products read and write, and one layer's worth of gradients.
    at_least = depth * (2 * width + 2 * hidden)
    at_most = (depth + 1) * (7 * width + 3 * hidden)
    assert at_least <= activation_bytes() / (TOKENS * F32) <= at_most


def test_the_logits_are_never_whole():
    logits = TOKENS * LLAMA_8B["vocab"] * F32
    assert activation_bytes() - activation_bytes(vocab=256) < logits / 8


def test_attention_needs_no_memory_for_pairs_of_tokens():
    assert activation_bytes() < 1.02 * activation_bytes(seq=512)


def test_a_frozen_parameter_has_no_gradient_and_no_moments():
    table = LLAMA_8B["vocab"] * LLAMA_8B["width"]
    saved = arena_bytes(LLAMA_8B) - arena_bytes(LLAMA_8B, freeze="model.embed_tokens.*")
    assert saved >= 3 * F32 * table * 0.99
