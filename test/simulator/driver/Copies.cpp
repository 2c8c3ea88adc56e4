// Copies and fills. Each blocks only where the driver's manual promises that it does.
#include "test/simulator/driver/Allocations.h"
#include "test/simulator/driver/Streams.h"

#include <algorithm>
#include <cstring>

using namespace trainc::simulator;

namespace {

enum class Mode : uint8_t { Synchronous, Asynchronous };

void requireOnDevice(const Call &call, uint64_t address, uint64_t bytes) {
  if (bytes > 0 && !findOnDevice(call.context(), address, bytes))
    call.refuse("out-of-bounds", "is given the ", describeRange(address, bytes),
                ", which are in no allocation of this GPU");
}

/// Returns whether the range is pinned.
bool requireOnHost(const Call &call, const Stream &stream, uint64_t address, uint64_t bytes) {
  if (isDeviceAddress(address))
    call.refuse("host-access", "is given device memory where host memory belongs");
  bool isPinned = findAllocation(address, 1);
  if (isPinned && !findAllocation(address, bytes))
    call.refuse("out-of-bounds", "is given the ", describeRange(address, bytes),
                ", which run past the end of their pinned memory");
  if (!isPinned && stream.capture)
    call.refuse("capture", "is given host memory that is not pinned while it is being captured");
  count("pageable_copies", !isPinned);
  return isPinned;
}

Stream &streamFor(const Call &call, CUstream handle, Mode mode) {
  if (mode == Mode::Synchronous)
    forbidDuringCapture(call);
  return useStream(call, handle);
}

void submitCopy(const Call &call, Stream &stream, TaskMemory::Place toPlace, uint64_t to,
                TaskMemory::Place fromPlace, uint64_t from, size_t bytes, const char *counter) {
  submit(call, stream,
         {std::string(call.name), [=](TaskMemory &memory) {
            const std::byte *source = memory.view(fromPlace, from, bytes, false, "the source");
            std::copy_n(source, bytes, memory.view(toPlace, to, bytes, true, "the destination"));
            count(counter, int64_t(bytes));
          }});
}

CUresult upload(Call &&call, uint64_t to, const void *from, size_t bytes, CUstream handle,
                Mode mode) {
  Stream &stream = streamFor(call, handle, mode);
  requireOnDevice(call, to, bytes);
  auto address = reinterpret_cast<uint64_t>(from);
  if (requireOnHost(call, stream, address, bytes)) {
    submitCopy(call, stream, TaskMemory::Device, to, TaskMemory::Pinned, address, bytes,
               "bytes.to_device");
    if (mode == Mode::Synchronous)
      synchronize(call, stream);
    return CUDA_SUCCESS;
  }

  // Pageable memory is staged at once, and reaches the device later, even in the synchronous form.
  if (mode == Mode::Synchronous)
    synchronize(call, stream);
  const auto *first = static_cast<const std::byte *>(from);
  auto work = [to, staged = std::vector(first, first + bytes)](TaskMemory &memory) {
    std::ranges::copy(staged,
                      memory.view(TaskMemory::Device, to, staged.size(), true, "the destination"));
    count("bytes.to_device", std::ssize(staged));
  };
  submit(call, stream, {std::string(call.name), std::move(work)});
  return CUDA_SUCCESS;
}

CUresult download(Call &&call, void *to, uint64_t from, size_t bytes, CUstream handle, Mode mode) {
  Stream &stream = streamFor(call, handle, mode);
  requireOnDevice(call, from, bytes);
  auto address = reinterpret_cast<uint64_t>(to);
  bool isPinned = requireOnHost(call, stream, address, bytes);
  auto copyToPageable = [=](TaskMemory &memory) {
    std::copy_n(memory.view(TaskMemory::Device, from, bytes, false, "the source"), bytes,
                static_cast<std::byte *>(to));
    count("bytes.to_host", int64_t(bytes));
  };
  if (isPinned)
    submitCopy(call, stream, TaskMemory::Pinned, address, TaskMemory::Device, from, bytes,
               "bytes.to_host");
  else
    submit(call, stream, {std::string(call.name), copyToPageable});
  if (mode == Mode::Synchronous || !isPinned)
    synchronize(call, stream);
  return CUDA_SUCCESS;
}

CUresult copyOnDevice(const Call &call, uint64_t to, uint64_t from, size_t bytes, CUstream handle,
                      Mode mode) {
  Stream &stream = streamFor(call, handle, mode);
  requireOnDevice(call, to, bytes);
  requireOnDevice(call, from, bytes);
  if (to < from + bytes && from < to + bytes)
    call.refuse("overlap", "is given a source and a destination that overlap");
  submitCopy(call, stream, TaskMemory::Device, to, TaskMemory::Device, from, bytes,
             "bytes.on_device");
  return CUDA_SUCCESS;
}

template <typename T>
CUresult fill(const Call &call, uint64_t to, T value, size_t elements, CUstream handle, Mode mode) {
  Stream &stream = streamFor(call, handle, mode);
  requireOnDevice(call, to, elements * sizeof(T));
  if (to % sizeof(T))
    call.refuse("misaligned-address", "is given an address that is no multiple of ", sizeof(T));
  auto work = [=](TaskMemory &memory) {
    std::byte *first =
        memory.view(TaskMemory::Device, to, elements * sizeof(T), true, "the destination");
    std::fill_n(reinterpret_cast<T *>(first), elements, value);
  };
  submit(call, stream, {std::string(call.name), work});
  return CUDA_SUCCESS;
}

} // namespace

CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t bytes) {
  return upload(Call(__func__), to, from, bytes, nullptr, Mode::Synchronous);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
  return upload(Call(__func__), to, from, bytes, stream, Mode::Asynchronous);
}

CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t bytes) {
  return download(Call(__func__), to, from, bytes, nullptr, Mode::Synchronous);
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return download(Call(__func__), to, from, bytes, stream, Mode::Asynchronous);
}

CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  return copyOnDevice(Call(__func__), to, from, bytes, nullptr, Mode::Synchronous);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return copyOnDevice(Call(__func__), to, from, bytes, stream, Mode::Asynchronous);
}

CUresult cuMemsetD8(CUdeviceptr to, unsigned char value, size_t elements) {
  return fill(Call(__func__), to, value, elements, nullptr, Mode::Synchronous);
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t elements, CUstream stream) {
  return fill(Call(__func__), to, value, elements, stream, Mode::Asynchronous);
}

CUresult cuMemsetD32(CUdeviceptr to, unsigned value, size_t elements) {
  return fill(Call(__func__), to, value, elements, nullptr, Mode::Synchronous);
}

CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t elements, CUstream stream) {
  return fill(Call(__func__), to, value, elements, stream, Mode::Asynchronous);
}
