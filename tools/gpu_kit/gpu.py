"""Asks the driver about the first visible GPU, which is the one that the binaries take."""

import ctypes
from dataclasses import dataclass

from gpu_kit.commands import Failure

COMPUTE_CAPABILITY_MAJOR, COMPUTE_CAPABILITY_MINOR = 75, 76


@dataclass
class Gpu:
    name: str
    architecture: int


def find_gpu() -> Gpu:
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        raise Failure(f"cannot load NVIDIA's driver ({error})") from None

    def ask(function: str, *arguments: object) -> None:
        if status := driver[function](*arguments):
            raise Failure(f"no GPU is usable: the driver's {function} gives the error {status}")

    device, major, minor = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
    name = ctypes.create_string_buffer(256)
    ask("cuInit", 0)
    ask("cuDeviceGet", ctypes.byref(device), 0)
    ask("cuDeviceGetName", name, len(name), device)
    ask("cuDeviceGetAttribute", ctypes.byref(major), COMPUTE_CAPABILITY_MAJOR, device)
    ask("cuDeviceGetAttribute", ctypes.byref(minor), COMPUTE_CAPABILITY_MINOR, device)
    return Gpu(name.value.decode(), 10 * major.value + minor.value)
