"""Draws the operands of a case, and evaluates it in numpy."""

import zlib

import numpy as np

import reference
from cases import Loss
from expected import Expected, stored, widened


class Sample(Expected):
    """A case with values for its operands.

    The case's term of the loss is `(result * probe).sum()`. `probe` is a random parameter, so its
    gradient shows the result. A result with a batch axis is first multiplied by the random input
    `mix`, so that each example counts differently. A `Loss` has neither.
    """

    def __init__(self, case, examples):
        super().__init__(case.definition("case"), seed=zlib.crc32(case.name.encode()))
        self.case = case
        self.inputs = {}
        for name, operand in case.operands.items():
            weight, data = operand.draw(self.rng, examples)
            if weight is not None:
                self.weights[name] = stored(weight)
            if data is not None:
                self.inputs[name] = stored(data)

        self.scope = reference.scope(examples)
        exec(case.definition("function"), self.scope)
        self.detached = []

        shape = self.result(self.weights).shape
        self.mix = None
        if self.inputs and shape:
            assert shape[0] == examples, f"the batch is not the first axis of {case}"
            self.mix, shape = stored(self.rng.normal(size=shape)), shape[1:]
        if not isinstance(case, Loss):
            self.probe = stored(self.rng.choice([-1, 1], shape) * self.rng.uniform(0.5, 1.5, shape))

    def result(self, weights):
        operands = {name: widened(data) for name, data in self.inputs.items()}
        for name, weight in weights.items():
            operands[name] = operands.get(name, 0) + widened(weight)
        with reference.hold_detached(self.detached), np.errstate(all="ignore"):
            result = self.scope["function"](**{k: reference.Tensor(v) for k, v in operands.items()})
        return result.array.astype(np.float64)

    def value(self, weights):
        result = self.result(weights)
        return result if self.mix is None else np.sum(result * self.mix, 0)
