"""How a GPU is chosen, and what its runtime does for itself."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from end_to_end.bigram import ADAMW, MODEL, SGD, Job, batches_of, examples, examples_with_targets
from simulated import environment, read_counts
from support.commands import BAD_INPUT, FAILED, TRAINC, call, train

INPUTS = Path(__file__).parent / "Inputs"
TWO_RANKS = {"num_processes": 2, "distributed_type": "FSDP"}


@pytest.fixture
def job(tmp_path):
    return Job(tmp_path)


def assert_same_bits(first, second):
    for name, weight in first.weights.items():
        np.testing.assert_array_equal(weight, second.weights[name], err_msg=name)


def test_auto_takes_a_gpu_and_builds_for_it(job):
    data = examples(24)
    run = job.run(data, env=environment(arch=89), **ADAMW)
    assert run.messages.startswith("target cuda (sm_89): compiling")
    assert "target cuda (Simulated L40S, sm_89)" in run.messages
    job.assert_same(run, job.expected(batches_of(data, 4), **ADAMW))


@pytest.mark.parametrize("machine", [{"devices": 0}, {"arch": 75}, {"driver_version": 12080}])
def test_auto_passes_over_what_is_not_usable(job, machine):
    assert job.run(examples(8), env=environment(**machine), **SGD).messages.startswith("target cpu")


def test_gpu_ids_must_be_there(job):
    messages, _ = job.stopped(FAILED, examples(8), env=environment(devices=2), gpu_ids="1,2", **SGD)
    assert "GPU 2" in messages
    assert "--target cpu" in messages


def test_another_toolkit_compiles_again(job, tmp_path):
    ptxas = shutil.which("ptxas", path=f"{os.environ['PATH']}:/usr/local/cuda/bin")
    (tmp_path / "toolkit").symlink_to(Path(ptxas).resolve().parents[1])
    job.run(examples(8), env=environment(), **SGD)
    assert "reusing" in job.run(examples(8), env=environment(), **SGD).messages
    moved = environment() | {"CUDA_HOME": str(tmp_path / "toolkit")}
    assert "compiling" in job.run(examples(8), env=moved, **SGD).messages


@pytest.mark.parametrize(("target", "stage"), [("cpu", "ptx"), ("cuda", "asm")])
def test_the_last_stage_belongs_to_its_target(target, stage):
    done = call(TRAINC, "build", MODEL, emit=stage, target=target, status=BAD_INPUT)
    assert f"--emit {stage} is no stage of the target {target}" in done.stderr


@pytest.mark.parametrize(
    "options",
    [
        {"mixed_precision": "fp8", "fp8_recipe": "delayed", "fp8_exclude": "none", "batch": 4},
        {"batch": 2, **TWO_RANKS},
    ],
    ids=["delayed", "two_ranks"],
)
def test_a_step_without_targets_changes_nothing(job, options):
    options = ADAMW | options | {"lr_scheduler_type": "constant", "env": environment()}
    data = examples_with_targets([1, 3, 7, 12, 0, 0, 0, 0, 13, 2, 2, 5])
    run = job.run(data, **options | {"max_steps": 3})
    assert run.series("loss")[1] is None
    others = {name: np.delete(tensor, range(4, 8), axis=0) for name, tensor in data.items()}
    assert_same_bits(run, job.run(others, **options | {"max_steps": 2}))


def test_a_loss_that_is_not_cut_counts_the_targets_of_every_micro_batch(job):
    data = examples_with_targets([3, 5, 0, 0, 0, 0, 0, 0])
    options = ADAMW | {"init_from": None, "average_tokens_across_devices": False}
    options |= {"max_steps": 2, "warmup_steps": 0, "batch": 2, "accumulation": 2}
    gpu, cpu = (
        train(INPUTS / "uncut.tc", target=target, env=environment(), **job.options(data, **options))
        for target in ["cuda", "cpu"]
    )
    assert gpu.series("loss") == [pytest.approx(cpu.series("loss")[0]), None]
    np.testing.assert_allclose(gpu.weights["embed.weight"], cpu.weights["embed.weight"], atol=1e-4)


def test_a_product_of_very_many_batches_is_cut(job, tmp_path):
    rng = np.random.default_rng(0)
    x = rng.normal(size=[1, 70000, 2, 3]).astype(np.float32)
    weight = rng.normal(size=[70000, 3, 2]).astype(np.float32)
    options = SGD | {"learning_rate": 1e4, "max_steps": 1}
    options |= {"init_from": job.save("weight", {"weight": weight}), "batch": 1}
    env = environment(report=tmp_path / "report", races="off")
    run = train(INPUTS / "many_products.tc", env=env, **job.options({"x": x}, **options))
    product = x[0] @ weight
    gradient = x[0].transpose(0, 2, 1) @ (2 * product / product.size)
    np.testing.assert_allclose(run.weights["weight"], weight - 1e4 * gradient, atol=1e-5)
    # Forward and backward, each in three calls, at start-up and in the step.
    assert read_counts(tmp_path / "report")["cublas.f32"] >= 2 * 3 * 2


def test_offloaded_state_lies_on_the_host(job, tmp_path):
    data = examples(24)
    env = environment(report=tmp_path / "report")
    run = job.run(data, env=env, batch=2, fsdp_offload_params=True, **TWO_RANKS, **ADAMW)
    job.assert_same(run, job.expected(batches_of(data, 4), **ADAMW))
    # The weights and both moments go back in every step.
    state_bytes = 3 * job.weights["embed.weight"].nbytes
    assert read_counts(tmp_path / "report")["bytes.to_host"] > ADAMW["max_steps"] * state_bytes


def test_a_missing_nccl_is_named_once(job):
    env = environment(hidden="libnccl")
    messages, _ = job.stopped(FAILED, examples(8), env=env, batch=2, **TWO_RANKS, **ADAMW)
    assert messages.count("nvidia-nccl-cu13") == 1
