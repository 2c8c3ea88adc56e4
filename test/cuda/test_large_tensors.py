"""Offsets have 64 bits. The device is too slow for a whole tensor that needs them."""

import re
import sys
from pathlib import Path

from simulated import INPUTS, environment
from support.commands import TRAINC, call


def test_a_kernel_reaches_the_end_of_a_huge_tensor(tmp_path):
    ptx = tmp_path / "kernels.ptx"
    build = (TRAINC, "build", INPUTS / "huge.tc", "--target", "cuda", "--optim", "sgd")
    call(*build, "-o", ptx, emit="ptx")
    schedule = call(*build, emit="schedule").stdout
    initialiser = re.search(r"@entry\$init\(.*?rt\.launch @(.*?)\(", schedule, re.S)[1]
    script = Path(__file__).with_name("last_block.py")
    assert (
        call(sys.executable, script, ptx, initialiser, 2**33, env=environment()).stdout == "1.5\n"
    )
