"""Packs binaries, their results on the CPU and a script that runs them on a GPU."""

import argparse
import lzma
import os
import shutil
import sys
import tarfile
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from gpu_kit import checks
from gpu_kit.benchmarks import BENCHMARKS, PRECISIONS, find_benchmark
from gpu_kit.checks import ARCHITECTURES, CHECKS
from gpu_kit.commands import Failure, Options, call, command
from gpu_kit.contents import Contents, binary_path, expected_path

PACKAGE = Path(__file__).resolve().parent
ROOT = PACKAGE.parents[1]
LIMIT_MIB = 48

SCRIPT = """#!/bin/sh
export PYTHONPATH="$(dirname "$0")${PYTHONPATH:+:$PYTHONPATH}"
exec "${PYTHON:-python3}" -B -m gpu_kit.run "$@"
"""


class Packer:
    """Gathers the commands that fill the folder `kit`."""

    def __init__(self, trainc: Path, kit: Path, architectures: list[int], small: bool) -> None:
        self.trainc, self.kit, self.architectures = trainc, kit, architectures
        self.contents = Contents(small)
        self.commands: list[list[str]] = []
        (kit / "bin").mkdir(parents=True)
        self.data = checks.write_data(kit)
        self.add_cpu_run("start", checks.TRAINING | {"learning_rate": 0})
        self.add_cpu_run("f32", checks.TRAINING)

    def add_cpu_run(self, name: str, options: Options) -> None:
        options = options | self.data | {"output_dir": expected_path(self.kit, name)}
        self.commands.append(command(self.trainc, "run", checks.MODEL, target="cpu", **options))

    def add_program(self, name: str, model: Path, able: tuple[int, ...], options: Options) -> None:
        self.contents.programs[name] = [each for each in self.architectures if each in able]
        for architecture in self.contents.programs[name]:
            words = (self.trainc, "build", model, "-o", binary_path(self.kit, name, architecture))
            target = {"target": "cuda", "cuda_arch": f"sm_{architecture}"}
            self.commands.append(command(*words, **target, **options))

    def add_check(self, name: str) -> None:
        check = CHECKS[name]
        self.add_program(name, checks.MODEL, check.architectures, check.training())
        if name != "f32":
            self.add_cpu_run(name, check.training())

    def add_benchmark(self, name: str) -> None:
        benchmark = find_benchmark(name, self.contents.small)
        model = ROOT / "examples" / f"{benchmark.family}.tc"
        for precision in PRECISIONS:
            options: Options = {
                "defines": benchmark.sizes,
                "mixed_precision": precision,
                "per_device_train_batch_size": benchmark.batch,
                "per_device_eval_batch_size": 1,
            }
            able = checks.WITH_FP8 if precision == "fp8" else ARCHITECTURES
            self.add_program(f"{name}-{precision}", model, able, options)

    def fill(self) -> None:
        print(f"Running trainc {len(self.commands)} times", file=sys.stderr)
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            list(pool.map(call, self.commands))
        unused = shutil.ignore_patterns("__pycache__", "pack.py")
        shutil.copytree(PACKAGE, self.kit / PACKAGE.name, ignore=unused)
        (self.kit / "run").write_text(SCRIPT)
        (self.kit / "run").chmod(0o755)
        self.contents.write(self.kit)


def compress(kit: Path, archive: Path) -> None:
    # The binaries are mostly the same runtime. A window that spans two of them stores it once.
    largest = max(path.stat().st_size for path in kit.rglob("*"))
    filters = [{"id": lzma.FILTER_LZMA2, "preset": 1, "dict_size": 2 * largest}]
    with (
        lzma.open(archive, "wb", filters=filters) as file,
        tarfile.open(fileobj=file, mode="w") as tar,
    ):
        tar.add(kit, arcname=kit.name)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/dev gpu-kit", description=__doc__)
    names = [*CHECKS, *BENCHMARKS]
    architectures = [f"sm_{each}" for each in ARCHITECTURES]
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "build" / "gpu-kit.tar.xz")
    parser.add_argument("--trainc", type=Path, default=ROOT / "build" / "bin" / "trainc")
    parser.add_argument("--cuda_arch", nargs="+", choices=architectures, default=architectures)
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument(
        "--small", action="store_true", help="shrink the benchmarks for the simulated GPU"
    )
    return parser.parse_args()


def pack(arguments: argparse.Namespace, folder: Path) -> None:
    architectures = sorted({int(name.removeprefix("sm_")) for name in arguments.cuda_arch})
    packer = Packer(arguments.trainc, folder / "gpu-kit", architectures, arguments.small)
    for name in dict.fromkeys(arguments.only):
        if name in CHECKS:
            packer.add_check(name)
        else:
            packer.add_benchmark(name)
    packer.fill()

    archive = folder / "gpu-kit.tar.xz"
    compress(packer.kit, archive)
    size = archive.stat().st_size / 2**20
    if size >= LIMIT_MIB:
        raise Failure(f"the kit has {size:.1f} MiB, and must stay under {LIMIT_MIB}")
    shutil.move(archive, arguments.output)
    print(f"{arguments.output}: {size:.1f} MiB. On a machine with a GPU:")
    print(f"  tar xf {arguments.output.name} && gpu-kit/run")


def main() -> None:
    arguments = parse_arguments()
    if not arguments.output.parent.is_dir():
        sys.exit(f"gpu-kit: {arguments.output.parent} is no folder")
    with tempfile.TemporaryDirectory() as folder:
        try:
            pack(arguments, Path(folder))
        except Failure as failure:
            sys.exit(f"gpu-kit: {failure}")


if __name__ == "__main__":
    main()
