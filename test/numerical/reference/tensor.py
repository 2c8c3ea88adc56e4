"""A numpy array with PyTorch's methods and operators."""

import contextlib
import functools
import operator

import numpy as np

FUNCTIONS = {}
METHODS = {}


class Tensor:
    def __init__(self, array):
        self.array = np.asarray(array)

    def __getattr__(self, name):
        if name not in METHODS:
            raise AttributeError(name)
        return functools.partial(METHODS[name], self)

    def __getitem__(self, index):
        return Tensor(self.array[unwrap(index)])

    def __len__(self):
        return len(self.array)

    def numel(self):
        return self.array.size

    def size(self, dim=None):
        return self.shape if dim is None else self.shape[dim]

    @property
    def shape(self):
        return self.array.shape

    @property
    def ndim(self):
        return self.array.ndim

    @property
    def T(self):
        return Tensor(self.array.T)

    @property
    def mT(self):
        return Tensor(self.array.swapaxes(-1, -2))


def unwrap(value):
    if isinstance(value, list | tuple):
        return type(value)(unwrap(item) for item in value)
    return value.array if isinstance(value, Tensor) else value


def on_tensors(function):
    """Lifts a function of arrays. A list that it returns becomes a tuple of tensors."""

    def lifted(*arguments, **keywords):
        result = function(*unwrap(arguments), **{k: unwrap(v) for k, v in keywords.items()})
        return tuple(map(Tensor, result)) if isinstance(result, list) else Tensor(result)

    return lifted


def define(**functions):
    """Makes each function of arrays both a function of the language and a method."""
    for name, function in functions.items():
        FUNCTIONS[name] = METHODS[name] = on_tensors(function)


def define_methods(**functions):
    for name, function in functions.items():
        METHODS[name] = on_tensors(function)


def op(function):
    """Defines a function under its own name, less a trailing underscore."""
    define(**{function.__name__.removesuffix("_"): function})
    return function


def define_operators():
    for name in ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul"]:
        lifted = on_tensors(getattr(operator, name))
        setattr(Tensor, f"__{name}__", lifted)
        setattr(Tensor, f"__r{name}__", lambda self, other, lifted=lifted: lifted(other, self))
    for name in [
        "and",
        "or",
        "xor",
        "lshift",
        "rshift",
        "lt",
        "le",
        "gt",
        "ge",
        "eq",
        "ne",
        "neg",
        "pos",
        "invert",
    ]:
        setattr(Tensor, f"__{name}__", on_tensors(getattr(operator, f"__{name}__")))


define_operators()
define_methods(detach=lambda x: x)


@contextlib.contextmanager
def hold_detached(held):
    """Makes the n-th `detach` give `held[n]`, which the first evaluation records.

    Finite differences then see a detached value as the constant that it is.
    """
    calls = 0

    def detach(x):
        nonlocal calls
        if calls == len(held):
            held.append(x)
        calls += 1
        return held[calls - 1]

    define_methods(detach=detach)
    try:
        yield
    finally:
        define_methods(detach=lambda x: x)
