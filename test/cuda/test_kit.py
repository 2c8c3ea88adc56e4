"""Packs a small GPU kit, and runs it on the simulated device."""

import re
import shutil
import sys

import pytest

from gpu_kit.benchmarks import BENCHMARKS, peak_tflops
from simulated import environment
from support.commands import FAILED, ROOT, TRAINC, call


@pytest.fixture(scope="module")
def kit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kit")
    archive = folder / "kit.tar.xz"
    choice = ["--small", "--cuda_arch", "sm_90", "--only", "deterministic", "gpt2-124m"]
    pack = [sys.executable, "-B", "-m", "gpu_kit.pack", "-o", archive, "--trainc", TRAINC]
    call(*pack, *choice, cwd=ROOT / "tools")
    call("tar", "xf", archive, cwd=folder)
    return folder / "gpu-kit"


def run(kit, *words, status=0, **machine):
    """With neither numpy nor PyTorch, and from another folder than the kit's."""
    python = kit.parent / "bare-python"
    python.write_text(f'#!/bin/sh\nexec {sys.executable} -S "$@"\n')
    python.chmod(0o755)
    env = environment(**machine) | {"PYTHON": str(python)}
    return call(kit / "run", *words, status=status, env=env, cwd="/")


def test_the_kit_checks_and_times(kit):
    report = run(kit).stdout
    assert re.search(r"deterministic +ok", report)
    for precision, peak in [("bf16", "bf16"), ("fp8", "FP8")]:
        assert re.search(rf"gpt2-124m {precision} trainc +[1-9].* tokens/s .*{peak} peak", report)
    assert "has no PyTorch" in report
    assert "3 passed and 0 failed" in report


def test_a_wrong_result_fails_the_kit(kit, tmp_path):
    copy = shutil.copytree(kit, tmp_path / "kit")
    expected = copy / "expected"
    for name in ("deterministic", "f32"):
        shutil.copy(expected / "start" / "model.safetensors", expected / name)
    done = run(copy, "--only", "deterministic", status=FAILED)
    assert re.search(r"deterministic +FAILED: .* differs", done.stdout)
    assert "0 passed and 1 failed" in done.stderr


def test_a_binary_that_stops_fails_the_kit_with_its_message(kit):
    done = run(kit, status=FAILED, no_algorithm=1)
    assert done.stdout.count("cuBLASLt has no algorithm") == 3


def test_a_kit_that_ran_nothing_has_not_passed(kit):
    assert "no binary of it that sm_80" in run(kit, status=FAILED, arch=80).stdout
    assert "no GPU is usable" in run(kit, status=FAILED, devices=0).stderr
    assert "no time is left" in run(kit, "--seconds", "0", status=FAILED).stdout
    too_small = run(kit, "--only", "gpt2-124m", status=FAILED, memory="8MiB")
    assert re.search("skipped: .* of GPU memory", too_small.stdout)


def test_the_arithmetic_of_the_benchmarks():
    # Six operations for each weight outside the embeddings, and twelve for each key and feature.
    gpt2 = 6 * (84_934_656 + 50304 * 768) + 12 * 12 * 1024 * 768
    llama = 6 * (1_100_048_384 - 32000 * 2048 - 45 * 2048) + 12 * 22 * 2048 * 2048
    assert [each.flops_per_token() for each in BENCHMARKS.values()] == [gpt2, llama]


def test_the_peak_is_found_by_whole_words():
    names = ["NVIDIA H100 80GB HBM3", "NVIDIA H100 PCIe", "NVIDIA A100-SXM4-40GB", "NVIDIA L40"]
    assert [peak_tflops(name) for name in names] == [989, 756, 312, None]
