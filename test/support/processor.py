"""The instruction sets that this processor can run."""

from pathlib import Path

import pytest

NEEDED_FLAGS = {
    "avx2": {"avx2", "fma", "bmi2"},
    "avx512": {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"},
}
CPU_ARCHS = list(NEEDED_FLAGS)
FLAGS = set(Path("/proc/cpuinfo").read_text().split())


def require(cpu_arch):
    if not NEEDED_FLAGS[cpu_arch] <= FLAGS:
        pytest.skip(f"the processor lacks {cpu_arch}")
