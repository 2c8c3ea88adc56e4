"""The three products of a linear layer under each recipe, in f64 and without padding.

A recipe says what an operand is worth after its casts. It gets the operand with the summed axis
last, the operand's name ("x", "w" or "dy"), and the product's name.
"""

from collections import defaultdict

import numpy as np

from formats import BF16, E4M3, E5M2, FP16

PRODUCTS = ["forward", "input_grad", "weight_grad"]
BLOCK = 128
F32_MAX = float(np.finfo(np.float32).max)


def through(format, matrix, scale):
    scale = np.float32(scale)
    return format.round(matrix.astype(np.float32) * scale) / scale


def floor_pow2(x):
    return np.ldexp(0.5, np.frexp(np.float32(x))[1])


def torchao_scale(format, amax):
    return format.largest / np.maximum(amax, 1e-12)


class Recipe:
    """Plain bf16, and the base of the others."""

    autocast = BF16
    loss_scale = 1

    def __init__(self, hybrid=False, wide=()):
        self.hybrid, self.wide = hybrid, wide

    def format(self, name):
        return E5M2 if self.hybrid and name == "dy" else E4M3

    def quantize(self, matrix, name, product):
        return matrix

    def end_step(self):
        pass

    def operand(self, matrix, name, product):
        matrix = self.autocast.round(matrix * self.loss_scale if name == "dy" else matrix)
        return matrix if product in self.wide else self.quantize(matrix, name, product)

    def multiply(self, product, **operands):
        """The exact product, and the sum of its terms' magnitudes."""
        left, right = (self.operand(matrix, name, product) for name, matrix in operands.items())
        return np.stack([left @ right.T, abs(left) @ abs(right).T])

    def products(self, x, w, dy):
        return {
            "forward": self.multiply("forward", x=x, w=w),
            "input_grad": self.multiply("input_grad", dy=dy, w=w.T),
            "weight_grad": self.multiply("weight_grad", dy=dy.T, x=x.T),
        }


class Half(Recipe):
    autocast = FP16

    def __init__(self, loss_scale):
        super().__init__()
        self.loss_scale = loss_scale


class Tensorwise(Recipe):
    def __init__(self):
        super().__init__(hybrid=True)

    def quantize(self, matrix, name, product):
        format = self.format(name)
        return through(format, matrix, torchao_scale(format, abs(matrix).max()))


class Rowwise(Recipe):
    def amax(self, matrix, name, product):
        return abs(matrix).max(axis=1, keepdims=True)

    def quantize(self, matrix, name, product):
        scale = torchao_scale(E4M3, self.amax(matrix, name, product))
        return through(E4M3, matrix, floor_pow2(scale))


class RowwiseWithGwHp(Rowwise):
    def __init__(self):
        super().__init__(wide=["weight_grad"])

    def amax(self, matrix, name, product):
        if (name, product) == ("w", "input_grad"):
            return abs(matrix).max()
        return super().amax(matrix, name, product)


class Blockwise(Recipe):
    def quantize(self, matrix, name, product):
        format, result = self.format(name), np.empty_like(matrix)
        height = BLOCK if name == "w" else 1
        for row in range(0, matrix.shape[0], height):
            for column in range(0, matrix.shape[1], BLOCK):
                block = np.s_[row : row + height, column : column + BLOCK]
                amax = abs(matrix[block]).max()
                scale = floor_pow2(min(format.largest / amax, F32_MAX)) if amax else 1
                result[block] = through(format, matrix[block], scale)
        return result


class Delayed(Recipe):
    """A `history` of 1 is the algorithm `most_recent`."""

    def __init__(self, hybrid=True, wide=(), history=1, margin=0, interval=1):
        super().__init__(hybrid, wide)
        self.length, self.margin, self.interval = history, margin, interval
        self.steps = 0
        self.scales = defaultdict(lambda: 1)
        self.amaxes = defaultdict(float)
        self.histories = defaultdict(list)

    def quantize(self, matrix, name, product):
        self.amaxes[name] = max(self.amaxes[name], abs(matrix).max())
        return through(self.format(name), matrix, self.scales[name])

    def end_step(self):
        self.steps += 1
        for name, amax in self.amaxes.items():
            if amax > 0:
                self.histories[name].append(amax)
            if self.length > 1:
                amax = max(self.histories[name][-self.length :], default=0)
            if amax > 0 and self.steps % self.interval == 0:
                limit = self.format(name).largest / 2**self.margin
                self.scales[name] = min(limit / amax, F32_MAX)
        self.amaxes.clear()


FP8_RECIPES = {
    "tensorwise": Tensorwise,
    "rowwise": Rowwise,
    "rowwise_with_gw_hp": RowwiseWithGwHp,
    "delayed": Delayed,
    "blockwise": Blockwise,
}
