"""Runs the last block of a kernel that fills ELEMENTS f32s from one, and prints what it stored.

Usage: last_block.py PTX_FILE KERNEL ELEMENTS. The tensor's address is chosen so that its end, and
nothing else, lies in the device's memory.
"""

import re
import sys
from ctypes import CDLL, addressof, byref, c_float, c_size_t, c_uint64, c_void_p, sizeof
from pathlib import Path

path, kernel, elements = sys.argv[1:]
ptx = Path(path).read_text()
threads = int(re.search(rf"{re.escape(kernel)}\(.*?\.(?:max|req)ntid (\d+)", ptx, re.S)[1])

driver = CDLL("libcuda.so.1")
context, source, memory, values = c_void_p(), c_uint64(), c_uint64(), (c_float * 65536)()
driver.cuInit(0)
driver.cuDevicePrimaryCtxRetain(byref(context), 0)
driver.cuCtxSetCurrent(context)
driver.cuMemAlloc_v2(byref(source), c_size_t(4))
driver.cuMemcpyHtoD_v2(source, byref(c_float(1.5)), c_size_t(4))
driver.cuMemAlloc_v2(byref(memory), c_size_t(sizeof(values)))


def run_block(number, first_element):
    module, function = c_void_p(), c_void_p()
    driver.cuModuleLoadData(byref(module), ptx.replace("%ctaid.x", str(number)).encode())
    driver.cuModuleGetFunction(byref(function), module, kernel.encode())
    driver.cuMemsetD8_v2(memory, 0, c_size_t(sizeof(values)))
    tensor = c_uint64(memory.value - first_element * sizeof(c_float))
    parameters = (c_void_p * 2)(addressof(source), addressof(tensor))
    driver.cuLaunchKernel(function, 1, 1, 1, threads, 1, 1, 0, None, parameters, None)
    driver.cuMemcpyDtoH_v2(values, memory, c_size_t(sizeof(values)))
    return [value for value in values if value]


per_block = len(run_block(0, 0))
print(*set(run_block(int(elements) // per_block - 1, int(elements) - per_block)))
