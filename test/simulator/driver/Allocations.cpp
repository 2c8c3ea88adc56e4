#include "test/simulator/driver/Allocations.h"

#include "test/simulator/driver/Settings.h"
#include "test/simulator/driver/Streams.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>

namespace trainc::simulator {
namespace {

constexpr uint64_t addressSpaceBytes = uint64_t(1) << 42;
/// All that the real driver promises.
constexpr uint64_t deviceAlignment = 256;
constexpr uint64_t gapBetweenAllocations = 1 << 20;
constexpr uint64_t poisonBytes = 4 << 20;

/// By their first addresses.
using Allocations = std::map<uint64_t, Allocation>;

uint64_t firstAddress = 0;
struct sigaction earlierAction;

void onSegmentationFault(int signal, siginfo_t *info, void *) {
  if (info->si_code > 0 && isDeviceAddress(reinterpret_cast<uint64_t>(info->si_addr)))
    violation("host-access", text("the host touches device memory at ", info->si_addr));
  // The fault happens again, and goes where it would have gone.
  sigaction(signal, &earlierAction, nullptr);
  if (info->si_code <= 0)
    raise(signal);
}

void *reserve(uint64_t bytes) {
  return mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

/// No address is given out twice, so that a use after a free finds nothing there.
uint64_t takeAddresses(uint64_t bytes) {
  static uint64_t used = 0;
  if (!firstAddress) {
    void *space = reserve(addressSpaceBytes);
    if (space == MAP_FAILED)
      violation("not-simulated", "this process has too little address space for device memory");
    firstAddress = reinterpret_cast<uint64_t>(space);
    struct sigaction action = {};
    action.sa_sigaction = onSegmentationFault;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    sigaction(SIGSEGV, &action, &earlierAction);
  }
  uint64_t address = firstAddress + used + gapBetweenAllocations + deviceAlignment;
  used += (bytes / gapBetweenAllocations + 2) * gapBetweenAllocations;
  if (used > addressSpaceBytes)
    violation("not-simulated", "this process has used up the addresses for device memory");
  return address;
}

int createPoisonFile() {
  int file = memfd_create("simulated GPU", MFD_CLOEXEC);
  std::vector<char> piece(64 << 10, '\xFF');
  for (uint64_t written = 0; written < poisonBytes; written += piece.size())
    if (write(file, piece.data(), piece.size()) != std::ssize(piece))
      violation("not-simulated", text("cannot make device memory: ", std::strerror(errno)));
  return file;
}

/// Maps private copies of one file, so that only the pages that are written take memory.
std::byte *mapPoisoned(uint64_t bytes) {
  static const int file = createPoisonFile();
  void *space = reserve(bytes);
  if (space == MAP_FAILED)
    return nullptr;
  auto *host = static_cast<std::byte *>(space);
  for (uint64_t offset = 0; offset < bytes; offset += poisonBytes) {
    if (mmap(host + offset, std::min(poisonBytes, bytes - offset), PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, file, 0) == MAP_FAILED) {
      munmap(host, bytes);
      return nullptr;
    }
  }
  return host;
}

CUresult allocatePinned(Call &call, void **address, size_t bytes) {
  Context &context = call.context();
  forbidDuringCapture(call);
  if (bytes == 0)
    call.refuse("invalid-value", "is asked for no bytes");
  std::byte *host = mapPoisoned(bytes);
  if (!host)
    return CUDA_ERROR_OUT_OF_MEMORY;
  auto begin = reinterpret_cast<uint64_t>(host);
  the<Allocations>()[begin] = {begin, begin + bytes, host, &context, true};
  count("bytes.pinned", int64_t(bytes));
  *address = host;
  return CUDA_SUCCESS;
}

CUresult release(Call &call, uint64_t address, bool isPinned) {
  call.context();
  forbidDuringCapture(call);
  if (!address)
    return CUDA_SUCCESS;
  const Allocation *allocation = findAllocation(address, 1);
  if (!allocation || allocation->begin != address || allocation->isPinned != isPinned)
    call.refuse("invalid-free", "is given 0x", std::hex, address,
                ", where no such allocation starts");
  synchronize(call, *allocation->context);
  freeAllocation(address);
  return CUDA_SUCCESS;
}

} // namespace

const Allocation *findAllocation(uint64_t address, uint64_t bytes) {
  auto next = the<Allocations>().upper_bound(address);
  if (next == the<Allocations>().begin())
    return nullptr;
  const Allocation &allocation = std::prev(next)->second;
  return address <= allocation.end && bytes <= allocation.end - address ? &allocation : nullptr;
}

const Allocation *findOnDevice(const Context &context, uint64_t address, uint64_t bytes) {
  const Allocation *found = findAllocation(address, bytes);
  return found && !found->isPinned && found->context == &context ? found : nullptr;
}

bool isDeviceAddress(uint64_t address) {
  return firstAddress && address - firstAddress < addressSpaceBytes;
}

const Allocation *allocateOnDevice(Context &context, uint64_t bytes) {
  bool fits = bytes <= settings().memoryBytes - context.allocatedBytes;
  std::byte *host = fits ? mapPoisoned(bytes) : nullptr;
  if (!host)
    return nullptr;
  context.allocatedBytes += bytes;
  count("bytes.allocated", int64_t(bytes));
  count("bytes.peak",
        std::max<int64_t>(0, int64_t(context.allocatedBytes) - counted("bytes.peak")));
  uint64_t begin = takeAddresses(bytes);
  return &(the<Allocations>()[begin] = {begin, begin + bytes, host, &context});
}

void freeAllocation(uint64_t address) {
  auto entry = the<Allocations>().extract(address);
  if (!entry)
    return;
  const Allocation &allocation = entry.mapped();
  munmap(allocation.host, allocation.end - allocation.begin);
  if (!allocation.isPinned)
    allocation.context->allocatedBytes -= allocation.end - allocation.begin;
}

void freeAllocations(const Context &context) {
  for (const auto &[address, allocation] : Allocations(the<Allocations>()))
    if (allocation.context == &context)
      freeAllocation(address);
}

bool isDeviceMemory(const void *address, size_t bytes) {
  Call call("a library", Call::StandIn);
  return findOnDevice(call.context(), reinterpret_cast<uint64_t>(address), bytes);
}

} // namespace trainc::simulator

using namespace trainc::simulator;

CUresult cuMemGetInfo(size_t *freeBytes, size_t *totalBytes) {
  Call call(__func__);
  *totalBytes = settings().memoryBytes;
  *freeBytes = *totalBytes - call.context().allocatedBytes;
  return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) {
  Call call(__func__);
  Context &context = call.context();
  forbidDuringCapture(call);
  if (bytes == 0)
    call.refuse("invalid-value", "is asked for no bytes");
  const Allocation *allocation = allocateOnDevice(context, bytes);
  if (!allocation)
    return CUDA_ERROR_OUT_OF_MEMORY;
  *address = allocation->begin;
  return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr address) {
  Call call(__func__);
  return release(call, address, false);
}

CUresult cuMemHostAlloc(void **address, size_t bytes, unsigned flags) {
  Call call(__func__);
  if (flags & ~(CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_WRITECOMBINED))
    call.refuse("not-simulated", "is given the flags ", flags);
  return allocatePinned(call, address, bytes);
}

CUresult cuMemAllocHost(void **address, size_t bytes) {
  Call call(__func__);
  return allocatePinned(call, address, bytes);
}

CUresult cuMemFreeHost(void *address) {
  Call call(__func__);
  return release(call, reinterpret_cast<uint64_t>(address), true);
}
