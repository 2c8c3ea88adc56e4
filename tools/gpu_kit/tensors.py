"""Reads and writes safetensors files without numpy, which the GPU's machine may lack."""

from __future__ import annotations

import json
import struct
from array import array
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Tensor:
    shape: list[int]
    values: array[float] | array[int]


def save(path: Path, tensors: dict[str, Tensor]) -> None:
    header, body = {}, b""
    for name, tensor in tensors.items():
        data = tensor.values.tobytes()
        header[name] = {
            "dtype": {"f": "F32", "i": "I32"}[tensor.values.typecode],
            "shape": tensor.shape,
            "data_offsets": [len(body), len(body) + len(data)],
        }
        body += data
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    path.write_bytes(struct.pack("<Q", len(text)) + text + body)


def widen(data: bytes, dtype: str) -> list[float]:
    if dtype == "BF16":
        data = array("I", (bits << 16 for bits in array("H", data))).tobytes()
    elif dtype != "F32":
        raise ValueError(f"weights of the type {dtype}")
    return array("f", data).tolist()


def load_weights(path: Path) -> dict[str, list[float]]:
    content = path.read_bytes()
    (length,) = struct.unpack_from("<Q", content)
    header = json.loads(content[8 : 8 + length])
    header.pop("__metadata__", None)
    body = content[8 + length :]
    return {
        name: widen(body[slice(*entry["data_offsets"])], entry["dtype"])
        for name, entry in header.items()
    }
