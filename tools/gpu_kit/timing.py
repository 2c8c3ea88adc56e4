"""Times the steps of a benchmark, in trainc and in PyTorch."""

import json
import random
import statistics
import subprocess
import sys
import time
from array import array
from pathlib import Path

from gpu_kit.benchmarks import Benchmark
from gpu_kit.commands import Failure, call, command, describe_exit


def write_tokens(benchmark: Benchmark, steps: int, path: Path) -> None:
    count = steps * benchmark.tokens_per_step() + 1
    tokens = random.Random(0).choices(range(benchmark.sizes["vocab"]), k=count)
    path.write_bytes(array("H", tokens).tobytes())


def read_step_seconds(metrics: Path) -> list[float]:
    whole_lines = metrics.read_text().split("\n")[:-1] if metrics.exists() else []
    return [json.loads(line)["step_seconds"] for line in whole_lines]


def time_trainc(
    benchmark: Benchmark, binary: Path, folder: Path, limit: float
) -> tuple[float, str]:
    """Returns the mean seconds of a step, and the binary's messages."""
    steps = benchmark.warm_up_steps + benchmark.timed_steps
    tokens, log = folder / "tokens.bin", folder / "messages.txt"
    write_tokens(benchmark, steps, tokens)
    # It is ended from here, as after its last step it would write gigabytes of weights.
    words = command(
        binary, train_file=tokens, output_dir=folder, max_steps=10**6, save_strategy="no"
    )
    deadline = time.monotonic() + limit
    with (
        log.open("w") as messages,
        subprocess.Popen(words, stdout=messages, stderr=messages) as process,
    ):
        try:
            while len(seconds := read_step_seconds(folder / "metrics.jsonl")) < steps:
                if process.poll() is not None:
                    raise describe_exit(words, process.returncode, log.read_text())
                if time.monotonic() > deadline:
                    raise Failure(f"out of time after {limit:.0f} s and {len(seconds)} steps")
                time.sleep(0.05)
        finally:
            process.kill()
    return statistics.mean(seconds[benchmark.warm_up_steps : steps]), log.read_text()


def time_pytorch(benchmark: Benchmark, precision: str, mode: str, limit: float) -> float:
    words = command(sys.executable, "-B", "-m", "gpu_kit.peer", json.dumps(vars(benchmark)))
    output = call([*words, precision, mode], limit).stdout
    return float(output.splitlines()[-1])
