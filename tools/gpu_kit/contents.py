"""Where things lie in a kit, and its list of contents."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from gpu_kit.commands import Failure

VERSION = 1


@dataclass
class Contents:
    small: bool
    # For each program, the architectures that it has a binary for.
    programs: dict[str, list[int]] = field(default_factory=dict)
    version: int = VERSION

    def write(self, kit: Path) -> None:
        (kit / "contents.json").write_text(json.dumps(asdict(self), indent=2) + "\n")

    @staticmethod
    def read(kit: Path) -> Contents:
        path = kit / "contents.json"
        if not path.exists():
            raise Failure(f"{kit} is no kit; `tools/dev gpu-kit` packs one")
        fields = json.loads(path.read_text())
        if fields["version"] != VERSION:
            raise Failure(f"{path} has the version {fields['version']}, not {VERSION}")
        return Contents(**fields)


def binary_path(kit: Path, program: str, architecture: int) -> Path:
    return kit / "bin" / f"{program}.sm_{architecture}"


def expected_path(kit: Path, check: str) -> Path:
    """The output folder of the CPU's run. That of `start` holds the initial weights."""
    return kit / "expected" / check
