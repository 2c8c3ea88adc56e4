// Start-up, errors, devices and contexts.
#include "test/simulator/driver/Allocations.h"
#include "test/simulator/driver/Settings.h"
#include "test/simulator/driver/Streams.h"

#include <algorithm>
#include <cstdio>

using namespace trainc::simulator;

namespace {

struct Status {
  CUresult code;
  const char *name;
  const char *meaning;
};

/// Those that the simulator returns.
constexpr Status statuses[] = {
    {CUDA_SUCCESS, "CUDA_SUCCESS", "no error"},
    {CUDA_ERROR_INVALID_VALUE, "CUDA_ERROR_INVALID_VALUE", "invalid argument"},
    {CUDA_ERROR_OUT_OF_MEMORY, "CUDA_ERROR_OUT_OF_MEMORY", "out of memory"},
    {CUDA_ERROR_NO_DEVICE, "CUDA_ERROR_NO_DEVICE", "no CUDA-capable device is detected"},
    {CUDA_ERROR_INVALID_DEVICE, "CUDA_ERROR_INVALID_DEVICE", "invalid device ordinal"},
    {CUDA_ERROR_INVALID_IMAGE, "CUDA_ERROR_INVALID_IMAGE", "device kernel image is invalid"},
    {CUDA_ERROR_NO_BINARY_FOR_GPU, "CUDA_ERROR_NO_BINARY_FOR_GPU",
     "no kernel image is available for execution on the device"},
    {CUDA_ERROR_UNSUPPORTED_PTX_VERSION, "CUDA_ERROR_UNSUPPORTED_PTX_VERSION",
     "the PTX is newer than the driver"},
    {CUDA_ERROR_NOT_FOUND, "CUDA_ERROR_NOT_FOUND", "named symbol not found"},
    {CUDA_ERROR_NOT_READY, "CUDA_ERROR_NOT_READY", "device not ready"}};

CUresult describeStatus(CUresult code, const char *Status::*field, const char **result) {
  const Status *status = std::ranges::find(statuses, code, &Status::code);
  *result = status == std::end(statuses) ? nullptr : status->*field;
  return *result ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

using Contexts = std::map<CUdevice, Context>;

bool exists(CUdevice device) {
  return device >= 0 && device < std::ssize(settings().visibleDevices);
}

Context &contextOf(const Call &call, CUdevice device) {
  if (!exists(device))
    call.refuse("invalid-handle", "is given device ", device, ", which does not exist");
  Context &context = the<Contexts>()[device];
  context.device = settings().visibleDevices[device];
  return context;
}

Context *fromHandle(const Call &call, CUcontext handle) {
  for (auto &[device, context] : the<Contexts>())
    if (handle == reinterpret_cast<CUcontext>(&context) && context.retainCount > 0)
      return &context;
  call.refuse("invalid-handle", "is given a context that was released, or never retained");
}

int attributeValue(const Call &call, CUdevice_attribute attribute, const Context &context) {
  const Model &model = settings().model;
  switch (attribute) {
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
    return model.architecture / 10;
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
    return model.architecture % 10;
  case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
    return model.multiprocessors;
  case CU_DEVICE_ATTRIBUTE_WARP_SIZE:
    return 32;
  case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
  case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X:
  case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y:
    return 1024;
  case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z:
    return 64;
  case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X:
    return INT32_MAX;
  case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y:
  case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z:
    return 65535;
  case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK:
    return 65536;
  case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK:
    return 48 << 10;
  case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
    return model.sharedKiB << 10;
  case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING:
    return 1;
  case CU_DEVICE_ATTRIBUTE_COMPUTE_MODE:
    return CU_COMPUTEMODE_DEFAULT;
  case CU_DEVICE_ATTRIBUTE_PCI_BUS_ID:
    return context.device + 1;
  default:
    call.refuse("not-simulated", "is asked for attribute ", attribute);
  }
}

} // namespace

CUresult cuGetErrorName(CUresult error, const char **name) {
  return describeStatus(error, &Status::name, name);
}

CUresult cuGetErrorString(CUresult error, const char **meaning) {
  return describeStatus(error, &Status::meaning, meaning);
}

CUresult cuDriverGetVersion(int *version) {
  *version = settings().driverVersion;
  return CUDA_SUCCESS;
}

CUresult cuInit(unsigned flags) {
  auto lock = lockDriver();
  count("cuInit");
  if (flags != 0)
    violation("invalid-value", "cuInit is given flags");
  if (settings().visibleDevices.empty())
    return CUDA_ERROR_NO_DEVICE;
  markInitialized();
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *deviceCount) {
  Call call(__func__);
  *deviceCount = int(settings().visibleDevices.size());
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  Call call(__func__);
  if (!exists(ordinal))
    return CUDA_ERROR_INVALID_DEVICE;
  *device = ordinal;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int length, CUdevice device) {
  Call call(__func__);
  contextOf(call, device);
  std::snprintf(name, length, "%s", std::string(settings().model.name).c_str());
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device) {
  Call call(__func__);
  *uuid = {"simulated GPU"};
  uuid->bytes[15] = char(contextOf(call, device).device);
  return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) {
  Call call(__func__);
  contextOf(call, device);
  *bytes = settings().memoryBytes;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
  Call call(__func__);
  *value = attributeValue(call, attribute, contextOf(call, device));
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *handle, CUdevice device) {
  Call call(__func__);
  Context &context = contextOf(call, device);
  ++context.retainCount;
  *handle = reinterpret_cast<CUcontext>(&context);
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  Call call(__func__);
  Context &context = contextOf(call, device);
  if (context.retainCount == 0)
    call.refuse("invalid-handle", "is called more often than cuDevicePrimaryCtxRetain");
  if (context.retainCount == 1) {
    synchronize(call, context);
    freeAllocations(context);
    // A process that ends with _exit runs no destructor.
    writeReport();
  }
  --context.retainCount;
  return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext handle) {
  Call call(__func__);
  if (!contextStack().empty())
    contextStack().pop_back();
  if (handle)
    contextStack().push_back(fromHandle(call, handle));
  return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext handle) {
  Call call(__func__);
  contextStack().push_back(fromHandle(call, handle));
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *handle) {
  Call call(__func__);
  Context &context = call.context();
  if (handle)
    *handle = reinterpret_cast<CUcontext>(&context);
  contextStack().pop_back();
  return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *handle) {
  Call call(__func__);
  *handle = contextStack().empty() ? nullptr : reinterpret_cast<CUcontext>(contextStack().back());
  return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device) {
  Call call(__func__);
  const std::vector<int> &visible = settings().visibleDevices;
  *device = CUdevice(std::ranges::find(visible, call.context().device) - visible.begin());
  return CUDA_SUCCESS;
}

CUresult cuCtxGetStreamPriorityRange(int *least, int *greatest) {
  Call call(__func__);
  call.context();
  if (least)
    *least = 0;
  if (greatest)
    *greatest = -5;
  return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize() {
  Call call(__func__);
  synchronize(call, call.context());
  return CUDA_SUCCESS;
}
