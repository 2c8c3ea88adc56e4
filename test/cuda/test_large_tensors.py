"""Offsets have 64 bits. The device is too slow for a whole tensor that needs them."""

import re
import sys
from pathlib import Path

from simulated import INPUTS, environment
from support.commands import TRAINC, call


def test_a_kernel_reaches_the_end_of_a_huge_tensor(tmp_path):
    ptx = tmp_path / "kernels.ptx"
    call(TRAINC, "build", INPUTS / "huge.tc", "-o", ptx, target="cuda", emit="ptx")
    # The initialiser is the one that stores 1.5.
    entries = ptx.read_text().split(".entry ")[1:]
    (entry,) = (each for each in entries if re.search("3FC00000|1069547520", each))
    script = Path(__file__).with_name("last_block.py")
    done = call(sys.executable, script, ptx, entry.partition("(")[0], 2**33, env=environment())
    assert done.stdout == "1.5\n"
