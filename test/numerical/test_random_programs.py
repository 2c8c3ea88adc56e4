"""Random programs with shared values, which reach fusions that nobody thought of.

TRAINC_RANDOM_SEEDS=FIRST:END tries other programs.
"""

import os

from cases import each_case
from programs import random_case

SEEDS = range(*map(int, os.environ.get("TRAINC_RANDOM_SEEDS", "0:96").split(":")))


@each_case([random_case(seed, lines=4 + seed % 13, batched=seed % 2 == 1) for seed in SEEDS])
def test_a_random_program(sample, outcome):
    sample.assert_matches(outcome)
