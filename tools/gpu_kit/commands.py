"""Runs trainc and its binaries."""

import subprocess
from collections.abc import Mapping
from pathlib import Path

Options = dict[str, object]


class Failure(Exception):
    """Its text is for the user."""


def command(*words: object, **options: object) -> list[str]:
    """`defines` becomes `-D` pairs."""
    result = [str(word) for word in words]
    for name, value in options.items():
        if isinstance(value, Mapping):
            result += [word for key, size in value.items() for word in ("-D", f"{key}={size}")]
        else:
            result += [f"--{name}", str(value)]
    return result


def describe_exit(words: list[str], status: int, messages: str) -> Failure:
    ending = f"signal {-status}" if status < 0 else f"status {status}"
    last_lines = messages.strip().splitlines()[-8:]
    return Failure("\n".join([f"{Path(words[0]).name} ended with {ending}", *last_lines]))


def call(words: list[str], seconds: float | None = None) -> subprocess.CompletedProcess[str]:
    try:
        done = subprocess.run(
            words,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=seconds,
        )
    except subprocess.TimeoutExpired:
        raise Failure(f"out of time after {seconds:.0f} s") from None
    except OSError as error:
        raise Failure(f"cannot run {words[0]}: {error.strerror}") from None
    if done.returncode:
        raise describe_exit(words, done.returncode, done.stderr)
    return done
