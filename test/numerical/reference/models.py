"""Runs a model file as Python, on the reference's tensors."""

import re
from dataclasses import dataclass

import numpy as np

import reference
from reference.tensor import FUNCTIONS, Tensor


class Parameter(Tensor):
    def __init__(self, shape, init=None):
        super().__init__(np.zeros(shape))


class Module:
    def __init__(self, forward, **members):
        self.__dict__.update(members)
        self.forward = forward

    def __call__(self, *arguments, **keywords):
        return self.forward(*arguments, **keywords)


def linear_layer(in_features, out_features, bias=True, init=None):
    w, b = Parameter([out_features, in_features]), Parameter([out_features]) if bias else None
    return Module(lambda x: FUNCTIONS["linear"](x, w, b), weight=w, bias=b)


def embedding_layer(count, width, init=None):
    w = Parameter([count, width])
    return Module(lambda ids: w[ids], weight=w)


def layer_norm_layer(width, eps=1e-5, bias=True):
    w, b = Parameter([width]), Parameter([width]) if bias else None
    return Module(lambda x: FUNCTIONS["layer_norm"](x, [width], w, b, eps), weight=w, bias=b)


def rms_norm_layer(width, eps=None):
    w = Parameter([width])
    return Module(lambda x: FUNCTIONS["rms_norm"](x, [width], w, eps), weight=w)


@dataclass
class InputType:
    dtype: type
    shape: tuple = ()

    def __getitem__(self, sizes):
        return InputType(self.dtype, sizes)


def parameters_of(member, path=()):
    if isinstance(member, Parameter):
        yield ".".join(path), member
    elif isinstance(member, Module | list):
        for name, inner in enumerate(member) if isinstance(member, list) else vars(member).items():
            yield from parameters_of(inner, (*path, str(name)))


def load(path, batch, defines):
    """Returns the file's model."""
    source = path.read_text()
    for name, value in defines.items():
        source, count = re.subn(rf"(?m)^{name} = .*", f"{name} = {value!r}", source)
        assert count == 1, name
    # A block becomes a function that returns the names it bound.
    source = re.sub(r"(?m)^model \w+:", "module the_model():", source)
    source = re.sub(
        r"(?m)^module (.*\n(?:(?: .*)?\n)*)", r"def \1    return Module(**locals())\n", source
    )
    scope = {
        **reference.scope(batch),
        **dict.fromkeys(["normal", "uniform", "constant"], lambda *arguments: None),
        "Module": Module,
        "param": Parameter,
        "Linear": linear_layer,
        "Embedding": embedding_layer,
        "LayerNorm": layer_norm_layer,
        "RMSNorm": rms_norm_layer,
        "f32": InputType(np.float32),
        "i32": InputType(np.int32),
    }
    exec(source, scope)
    return scope["the_model"]()
