"""Trains the GPU kit's model on the simulated device, and on the CPU to judge that by."""

import json
import os
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from gpu_kit import checks
from gpu_kit.checks import CHECKS, MODEL
from gpu_kit.compare import Judge, Result
from support.commands import FAILED, TOOLS, TRAINC, call

INPUTS = Path(__file__).parent / "Inputs"
SIMULATOR = TOOLS.parent / "test" / "simulator"
# These say how closely the device is watched, and not what it is.
DEBUGGING = {"TRAINC_SIM_RACES", "TRAINC_SIM_TRACE"}
# Compiling is what the tests spend their time on, so each check is built for one architecture.
OTHER_ARCHS = {"bf16-params": 80, "msamp-o1": 89, "msamp-o2": 100}


def environment(**machine):
    """`arch=80` becomes TRAINC_SIM_ARCH=80."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if name in DEBUGGING or not name.startswith(("TRAINC_SIM_", "CUDA_VISIBLE_DEVICES"))
    }
    settings = {f"TRAINC_SIM_{name.upper()}": str(value) for name, value in machine.items()}
    if "hidden" in machine:
        settings["LD_AUDIT"] = str(SIMULATOR / "libhide.so")
    return inherited | settings | {"LD_LIBRARY_PATH": str(SIMULATOR)}


def read_counts(folder):
    """The sums over all processes."""
    counts = Counter()
    for report in folder.glob("*.json"):
        fields = json.loads(report.read_text())
        assert fields.pop("version") == 1
        counts.update(fields)
    return counts


@dataclass
class Run:
    result: Result
    counts: Counter
    messages: str

    def calls(self, prefix):
        """The counters that start so, by the rest of their names."""
        return {
            name.removeprefix(prefix): count
            for name, count in self.counts.items()
            if name.startswith(prefix) and count
        }


class Bench:
    """Builds each binary once, and makes each run on the CPU once."""

    def __init__(self, folder, model=MODEL):
        self.folder, self.model = folder, model
        self.data = checks.write_data(folder)
        self.made = {}

    def once(self, make, *words, **options):
        key = repr((words, sorted(options.items())))
        if key not in self.made:
            self.made[key] = make(self.new_folder())
        return self.made[key]

    def new_folder(self):
        return Path(tempfile.mkdtemp(dir=self.folder))

    def on_cpu(self, check, **options):
        options = CHECKS[check].training() | self.data | options

        def train(folder):
            call(TRAINC, "run", self.model, target="cpu", threads=1, output_dir=folder, **options)
            return Result.read(folder)

        return self.once(train, "run", **options)

    def build(self, check, **options):
        arch = OTHER_ARCHS.get(check, 90)
        options = CHECKS[check].training() | self.data | {"cuda_arch": f"sm_{arch}"} | options

        def build(folder):
            call(TRAINC, "build", self.model, "-o", folder / "train", target="cuda", **options)
            return folder / "train"

        return self.once(build, "build", **options)

    def run(self, binary, machine=None, **options):
        machine = {"arch": 90} | (machine or {})

        def train(folder):
            env = environment(report=folder / "report", **machine)
            done = call(binary, env=env, output_dir=folder, **options)
            return Run(Result.read(folder), read_counts(folder / "report"), done.stderr)

        return self.once(train, binary, machine, **options)

    def fail(self, binary, machine, **options):
        """Returns the messages of a run that must stop before its first step."""
        folder = self.new_folder()
        env = environment(**machine)
        done = call(binary, status=FAILED, env=env, output_dir=folder, **options)
        assert not list(folder.iterdir())
        return done.stderr

    def assert_matches_cpu(self, run, check, **options):
        judge = Judge(self.on_cpu("f32", learning_rate=0), self.on_cpu("f32", **options))
        expected = self.on_cpu(check, **options)
        differences = judge.differences(run.result, expected, CHECKS[check].slack)
        too_large = [str(each) for each in differences if each.share() > 1]
        assert not too_large, "\n".join(too_large)
