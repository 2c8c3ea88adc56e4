// The part of CUDA's runtime library with which cuDNN's front end asks about the device.

#include "test/simulator/Device.h"

#include <cuda_runtime_api.h>

using namespace trainc::simulator;

cudaError_t cudaRuntimeGetVersion(int *runtimeVersion) {
  *runtimeVersion = CUDART_VERSION;
  return cudaSuccess;
}

const char *cudaGetErrorString(cudaError_t error) {
  return error == cudaSuccess ? "no error" : "an error of the simulated runtime";
}

cudaError_t cudaGetDevice(int *device) {
  // The real one would answer with the first device, whichever the caller meant.
  if (currentDevice() < 0)
    violation("cudart-context", "cudaGetDevice is called on a thread without a context");
  *device = currentDevice();
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *prop, int device) {
  if (device != currentDevice())
    violation("not-simulated", "cudaGetDeviceProperties describes the current device alone");
  *prop = {};
  prop->major = architecture() / 10;
  prop->minor = architecture() % 10;
  return cudaSuccess;
}
