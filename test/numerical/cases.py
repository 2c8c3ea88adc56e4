"""A case: a few lines of the language, with seeded operands."""

import textwrap
from dataclasses import dataclass

import numpy as np
import pytest


@dataclass
class Weight:
    """A parameter, normal unless `within` gives the ends of a uniform range."""

    shape: list
    std: float = 1.0
    within: tuple | None = None

    def draw(self, rng, examples):
        if self.within:
            return rng.uniform(*self.within, self.shape), None
        return rng.normal(0, self.std, self.shape), None


@dataclass
class Given:
    """A parameter with these values."""

    values: list

    def draw(self, rng, examples):
        return np.array(self.values, float), None


@dataclass
class Data:
    """An f32 input of shape [batch, *shape]."""

    shape: list

    def draw(self, rng, examples):
        return None, rng.normal(size=[examples, *self.shape])


@dataclass
class Activation:
    """An input plus a parameter: it has a batch axis and a gradient, as a layer's output has."""

    shape: list

    def draw(self, rng, examples):
        return rng.normal(0, 0.5, self.shape), rng.normal(size=[examples, *self.shape])


@dataclass
class Ids:
    """An integer input in [0, limit), of which the share `ignored` is -100."""

    shape: list
    limit: int
    ignored: float = 0.0
    dtype: type = np.int64

    def draw(self, rng, examples):
        ids = rng.integers(self.limit, size=[examples, *self.shape], dtype=self.dtype)
        ids[rng.random(ids.shape) < self.ignored] = -100
        return None, ids


def positive(shape):
    return Weight(shape, within=(0.3, 2.5))


class Case:
    """`code` is an expression, or the body of a function. A list as an operand is a `Weight`.

    A case with inputs gives a scalar, or a tensor whose first axis is the batch.
    """

    def __init__(self, code, name=None, **operands):
        code = textwrap.dedent(code).strip()
        self.body = code if "\n" in code else f"return {code}"
        self.operands = {k: Weight(v) if isinstance(v, list) else v for k, v in operands.items()}
        shapes = ("x".join(map(str, getattr(v, "shape", "_"))) for v in self.operands.values())
        self.name = f"{name or code} ({' '.join(shape or 'scalar' for shape in shapes)})"

    def __repr__(self):
        return self.name

    def definition(self, name):
        return f"def {name}({', '.join(self.operands)}):\n{textwrap.indent(self.body, '    ')}\n"


class Loss(Case):
    """A case that is the whole loss of a model of its own."""


def each_case(cases):
    return pytest.mark.parametrize("case", cases, ids=repr)


def expressions(text, **operands):
    """A case for each of the expressions in `text`, which semicolons separate."""
    return [Case(code.strip(), **operands) for code in text.split(";")]


def each_expression(text, **operands):
    return each_case(expressions(text, **operands))
