"""What the compiler promises of layouts: their memory, their traffic and their bits."""

import re

import numpy as np
import pytest

from support import safetensors
from support.commands import TRAINC, call
from tiny import ADAMW, DEPTH, HIDDEN, INPUTS, WIDTH, assert_same_bits, with_targets

HYBRID = {"parallelism_config_dp_replicate_size": 2, "parallelism_config_dp_shard_size": 2}


def emit(job, stage, ranks, **options):
    options = job.options(ranks, 2, **options)
    return call(TRAINC, "build", job.model, "--emit", stage, **options).stdout


def entry(program, name):
    return re.search(rf"func @entry\${name}\(.*?\n  }}", program, re.DOTALL)[0]


def arena_bytes(schedule):
    return int(re.search(r"rt\.arena_bytes = (\d+)", schedule)[1])


def test_frozen_parameters_have_no_state_and_send_no_gradient(job):
    options = {**ADAMW, "freeze": "*.up.weight,embed.weight,*.norm.weight", "max_steps": 5}
    trained = {f"layers.{layer}.down.weight" for layer in range(DEPTH)}
    run = job.train(2, 3, **options)
    for name, start in job.weights.items():
        assert np.array_equal(run.weights[name], start) == (name not in trained), name

    program = emit(job, "shard", 2, **options)
    state = re.findall(r'nn\.state (?:gradient|optimizer) "(.+?)" \S+ : tensor<(\d+)x', program)
    assert sorted(state) == sorted(3 * [(name, str(WIDTH * HIDDEN // 2)) for name in trained])
    sent = re.findall(r"reduce_scatter .*: \((.*)\) ->", program)
    assert sent == DEPTH * [f"tensor<{WIDTH * HIDDEN}xf32>"]


def test_accumulation_keeps_gradients_sharded(job):
    sizes = {"defines": {"width": 256, "hidden": 1024, "depth": 16}, **ADAMW}
    once, often = (emit(job, "schedule", 4, gradient_accumulation_steps=n, **sizes) for n in (1, 8))
    # The shards of two blocks may be on their way to the sums.
    shard_of_block = 2 * 256 * 1024 * 4 // 4
    assert arena_bytes(often) - arena_bytes(once) <= 2 * shard_of_block
    for schedule in (once, often):
        assert entry(schedule, "micro").count("reduce_scatter") == 16 + 1
        assert entry(schedule, "update").count("rt.collective") == 1

    replicas = emit(job, "schedule", 4, fsdp_sharding_strategy="NO_SHARD", **sizes)
    assert arena_bytes(often) < 0.35 * arena_bytes(replicas)


@pytest.mark.parametrize(
    ("ranks", "layout"),
    [
        (2, {"fsdp_sharding_strategy": "NO_SHARD"}),
        (4, {**HYBRID, "fsdp_ignored_modules": ".*norm"}),
    ],
    ids=["replicas", "hybrid"],
)
def test_accumulation_on_ranks_matches_one_process(job, ranks, layout):
    run = job.train(ranks, 1, gradient_accumulation_steps=8 // ranks, **layout)
    job.assert_close(run, job.train(1, 8))


def test_dropout_depends_on_neither_recompute_nor_ranks(job):
    """Ten examples leave the second step short, so that some ranks have only filler."""
    job.examples = with_targets([1, 13, 7, 0, 12, 5, 9, 13, 2, 11])
    options = {**ADAMW, "defines": {"drop": 0.5}, "full_determinism": True, "max_steps": 4}
    one = job.train(1, 1, gradient_accumulation_steps=8, **options)
    spread = job.train(
        4, 1, gradient_accumulation_steps=2, gradient_checkpointing=True, **HYBRID, **options
    )
    assert_same_bits(spread.weights, one.weights)
    assert spread.metrics[-1]["grad_norm"] == one.metrics[-1]["grad_norm"]


def test_recompute_leaves_the_fp8_histories_alone(job):
    def train(name, **options):
        output = job.folder / name
        options |= {"mixed_precision": "fp8", "fp8_backend": "TE", "fp8_exclude": "none"}
        options |= {"fp8_amax_history_len": 4, "fp8_amax_compute_algo": "max", "max_steps": 6}
        run = job.train(1, 2, gradient_accumulation_steps=2, output_dir=output, **options)
        return run.weights, safetensors.load(output / "checkpoint-6" / "state.safetensors")

    weights, state = train("saved")
    validation = job.save("validation", job.examples)
    evaluating = {"validation_file": validation, "eval_strategy": "steps", "eval_steps": 2}
    again, state_again = train("recomputed", gradient_checkpointing=True, **evaluating)
    histories = [values for name, values in state.items() if name.endswith("amax_history")]
    assert histories
    assert all((values > 0).all() for values in histories)
    assert_same_bits(again, weights)
    assert_same_bits(state_again, state)


def test_a_weight_gathered_in_fp8_has_the_scale_of_the_whole(job):
    """A weight of 16 x 2 has small values on rank 0, large ones on rank 1, and none elsewhere."""
    rng = np.random.default_rng(2)
    job.weights = {
        name: rng.normal(0, 0.3, [{WIDTH: 2, HIDDEN: 16}.get(size, size) for size in values.shape])
        for name, values in job.weights.items()
    }
    job.weights["layers.0.up.weight"] *= np.repeat([0.01, 100], 8)[:, None]
    job.weights = {name: values.astype(np.float32) for name, values in job.weights.items()}
    options = {"mixed_precision": "fp8", "fp8_exclude": "none", "full_determinism": True}
    options |= {"defines": {"width": 2, "hidden": 16}, "learning_rate": 1e-3}
    assert "tensor<64xf8E4M3FN>" in entry(emit(job, "shard", 4, **options), "micro")
    one = job.train(1, 1, gradient_accumulation_steps=4, **options)
    assert_same_bits(job.train(4, 1, **options).weights, one.weights)


def test_msamp_sends_gradients_in_fp8(job):
    options = {**ADAMW, "mixed_precision": "fp8", "fp8_backend": "MSAMP", "fp8_exclude": "none"}
    program = emit(job, "shard", 4, **HYBRID, **options)
    assert re.search(rf'all_to_all over \["shard"\].*<{WIDTH * HIDDEN}xf8E4M3FN', program)
    assert re.search(r'all_to_all over \["replica"\].*f8E4M3FN', program)

    run, exact = job.train(4, 2, **HYBRID, **options), job.train(1, 8, **ADAMW)
    assert run.series("grad_norm") == pytest.approx(exact.series("grad_norm"), rel=0.05)
    assert run.series("loss") == pytest.approx(exact.series("loss"), rel=0.01)


@pytest.mark.parametrize(
    "precision",
    [
        {"mixed_precision": "bf16", "master_dtype": "bf16", "reduce_dtype": "bf16"},
        {"mixed_precision": "fp8", "fp8_backend": "MSAMP", "fp8_exclude": "none"},
    ],
    ids=["pure-bf16", "msamp"],
)
def test_narrow_state_has_the_same_bits_on_any_layout(job, precision):
    job.model, job.weights = INPUTS / "tangled.tc", None
    options = {**ADAMW, **precision, "full_determinism": True, "max_steps": 4}
    one = job.train(1, 2, gradient_accumulation_steps=3, **options)
    assert_same_bits(job.train(3, 2, gradient_checkpointing=True, **options).weights, one.weights)


def test_a_rank_without_a_micro_batch_adds_nothing_to_a_loss_that_is_not_cut(job):
    job.model, job.weights = INPUTS / "rooted.tc", None
    job.examples = {"input_ids": job.examples["input_ids"][:6]}
    assert "cannot be cut into 2 micro-batches" in job.fail(2, 2)
    one = job.train(1, 2, gradient_accumulation_steps=2, average_tokens_across_devices=False)
    two = job.train(2, 2, average_tokens_across_devices=False)
    assert two.series("grad_norm") == pytest.approx(one.series("grad_norm"), rel=1e-5)


def test_recompute_keeps_little_more_than_each_blocks_input(job):
    """The vocabulary is large enough for the loss to be computed in chunks."""
    sizes = {"vocab": 32000, "seq": 2048, "width": 64, "hidden": 1024, "drop": 0.1}

    def cost_of_a_block(**options):
        shallow, deep = (
            arena_bytes(emit(job, "schedule", 2, defines={**sizes, "depth": depth}, **options))
            for depth in (8, 16)
        )
        return (deep - shallow) / 8

    block_input = 2 * 2048 * 64 * 4
    assert cost_of_a_block() > 16 * block_input
    assert cost_of_a_block(gradient_checkpointing=True) < 1.6 * block_input
