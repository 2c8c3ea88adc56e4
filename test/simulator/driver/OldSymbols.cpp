// The real driver exports these names with their first signatures, most of them with 32-bit sizes
// and addresses. cuda.h turns each into a newer name, so only a lookup by string finds them.
#include "test/simulator/Device.h"

#define OLD_SYMBOL(name)                                                                           \
  void name##Old() __asm__(#name);                                                                 \
  void name##Old() {                                                                               \
    trainc::simulator::violation("old-symbol", #name " is called by its bare name, which has "     \
                                                     "another signature than in cuda.h");          \
  }

OLD_SYMBOL(cuCtxPopCurrent)
OLD_SYMBOL(cuCtxPushCurrent)
OLD_SYMBOL(cuDeviceGetUuid)
OLD_SYMBOL(cuDevicePrimaryCtxRelease)
OLD_SYMBOL(cuDeviceTotalMem)
OLD_SYMBOL(cuEventDestroy)
OLD_SYMBOL(cuEventElapsedTime)
OLD_SYMBOL(cuGraphInstantiate)
OLD_SYMBOL(cuMemAlloc)
OLD_SYMBOL(cuMemAllocHost)
OLD_SYMBOL(cuMemFree)
OLD_SYMBOL(cuMemGetInfo)
OLD_SYMBOL(cuMemcpyDtoD)
OLD_SYMBOL(cuMemcpyDtoDAsync)
OLD_SYMBOL(cuMemcpyDtoH)
OLD_SYMBOL(cuMemcpyDtoHAsync)
OLD_SYMBOL(cuMemcpyHtoD)
OLD_SYMBOL(cuMemcpyHtoDAsync)
OLD_SYMBOL(cuMemsetD32)
OLD_SYMBOL(cuMemsetD8)
OLD_SYMBOL(cuStreamBeginCapture)
OLD_SYMBOL(cuStreamDestroy)
