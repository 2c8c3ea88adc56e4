"""The stand-in for cuBLASLt has an algorithm for an sm_90 product only where the manual has one."""

from ctypes import CDLL, byref, c_int, c_int8, c_int64, c_size_t, c_void_p, sizeof
from dataclasses import dataclass, replace

import pytest

from simulated import SIMULATOR

# From library_types.h and cublasLt.h.
F32, F16, BF16, E4M3, E5M2 = 0, 2, 14, 28, 29
COMPUTE_F32, COMPUTE_TF32 = 68, 77
SCALAR, MX, ROW, BLOCK_1D, BLOCK_2D = 0, 2, 3, 4, 5
TRANSA, TRANSB, EPILOGUE, A_SCALE, B_SCALE, FAST_ACCUM, BIAS_TYPE = 3, 4, 7, 17, 18, 25, 26
A_SCALE_MODE, B_SCALE_MODE = 31, 32
EPILOGUE_BIAS, MAX_WORKSPACE, MIN_ALIGNMENT_A = 4, 1, 5


@dataclass(frozen=True)
class Product:
    m: int = 40
    n: int = 7
    k: int = 48
    types: tuple = (E4M3, E5M2, BF16)
    form: str = "TN"
    scales: tuple | None = (SCALAR, SCALAR)
    bias: int | None = None
    compute: int = COMPUTE_F32
    fast: bool = False
    workspace: int = 32 << 20
    alignment: int = 256


FP8 = Product()
BLOCKS = Product(n=8, scales=(BLOCK_2D, BLOCK_1D))
WIDE = Product(m=3, k=5, types=(BF16, BF16, F32), form="NT", scales=None)

# A product that has an algorithm, a change that takes it away, and the reason.
REFUSALS = [
    (FP8, {"k": 282}, "k to be a multiple of 16"),
    (FP8, {"m": 44}, "multiple of 16 bytes"),
    (FP8, {"form": "NN"}, "A transposed and B not"),
    (FP8, {"form": "NT"}, "A transposed and B not"),
    (FP8, {"types": (E5M2, E5M2, BF16)}, "both be E5M2"),
    (FP8, {"types": (E4M3, BF16, BF16)}, "one type"),
    (Product(types=(E4M3, E4M3, F32), bias=BF16), {"bias": F32}, "bias must be bf16"),
    (Product(scales=(ROW, ROW)), {"scales": (ROW, SCALAR)}, "listed pair"),
    (FP8, {"scales": (MX, MX)}, "needs sm_100"),
    (FP8, {"workspace": 0}, "needs a workspace"),
    (Product(alignment=16), {"alignment": 8}, "16 bytes"),
    (BLOCKS, {"scales": (BLOCK_2D, BLOCK_2D)}, "listed pair"),
    (BLOCKS, {"n": 7}, "multiples of 4"),
    (BLOCKS, {"fast": True}, "fast accumulation"),
    (WIDE, {"scales": (SCALAR, SCALAR)}, "only an FP8 matrix may have a scale"),
    (WIDE, {"types": (BF16, F16, F32)}, "one type"),
    (WIDE, {"types": (BF16, BF16, F16)}, "the type of A"),
    (WIDE, {"compute": COMPUTE_TF32}, "TF32 needs"),
]


def create(function, *arguments):
    handle = c_void_p()
    assert function(byref(handle), *arguments) == 0
    return handle


class CublasLt:
    def __init__(self):
        driver = CDLL(SIMULATOR / "libcuda.so.1")
        assert driver.cuInit(0) == 0
        assert driver.cuCtxSetCurrent(create(driver.cuDevicePrimaryCtxRetain, 0)) == 0
        self.library = CDLL(SIMULATOR / "libcublasLt.so.13")
        self.handle = create(self.library.cublasLtCreate)

    def describe(self, kind, arguments, attributes):
        handle = create(self.library[f"cublasLt{kind}Create"], *arguments)
        setter = self.library[f"cublasLt{kind}SetAttribute"]
        for name, value in attributes.items():
            assert setter(handle, name, byref(value), c_size_t(sizeof(value))) == 0
        return handle

    def layout(self, dtype, rows, columns, form="N"):
        rows, columns = (rows, columns) if form == "N" else (columns, rows)
        return self.describe("MatrixLayout", [dtype, *map(c_int64, (rows, columns, rows))], {})

    def operation(self, product):
        attributes = {
            TRANSA: c_int(product.form[0] == "T"),
            TRANSB: c_int(product.form[1] == "T"),
            FAST_ACCUM: c_int8(product.fast),
        }
        if product.scales:
            attributes[A_SCALE] = attributes[B_SCALE] = c_void_p(256)
            attributes[A_SCALE_MODE], attributes[B_SCALE_MODE] = map(c_int, product.scales)
        if product.bias is not None:
            attributes |= {EPILOGUE: c_int(EPILOGUE_BIAS), BIAS_TYPE: c_int(product.bias)}
        return self.describe("MatmulDesc", [product.compute, F32], attributes)

    def has_algorithm(self, product):
        a = self.layout(product.types[0], product.m, product.k, product.form[0])
        b = self.layout(product.types[1], product.k, product.n, product.form[1])
        d = self.layout(product.types[2], product.m, product.n)
        limits = {
            MAX_WORKSPACE: c_int64(product.workspace),
            MIN_ALIGNMENT_A: c_int(product.alignment),
        }
        preference = self.describe("MatmulPreference", [], limits)
        result, found = (c_int64 * 32)(), c_int()
        status = self.library.cublasLtMatmulAlgoGetHeuristic(
            self.handle, self.operation(product), a, b, d, d, preference, 1, result, byref(found)
        )
        return status == 0 and found.value == 1


@pytest.fixture(scope="module")
def cublas():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TRAINC_SIM_ARCH", "90")
        patch.setenv("CUDA_VISIBLE_DEVICES", "0")
        return CublasLt()


@pytest.mark.parametrize(("product", "change", "reason"), REFUSALS)
def test_a_refusal(cublas, capfd, product, change, reason):
    assert cublas.has_algorithm(product)
    assert not cublas.has_algorithm(replace(product, **change))
    assert reason in capfd.readouterr().err
