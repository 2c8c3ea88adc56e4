// Device memory and pinned host memory. The caller holds the driver's lock.
#pragma once

#include "test/simulator/driver/Call.h"

namespace trainc::simulator {

struct Allocation {
  uint64_t begin = 0;
  uint64_t end = 0;
  /// Where the bytes are. For device memory that is not `begin`, at which nothing is mapped.
  std::byte *host = nullptr;
  Context *context = nullptr;
  bool isPinned = false;

  std::byte *at(uint64_t address) const { return host + (address - begin); }
};

/// The allocation that holds the whole range, or null.
const Allocation *findAllocation(uint64_t address, uint64_t bytes);
/// As `findAllocation`, for the memory of one device.
const Allocation *findOnDevice(const Context &context, uint64_t address, uint64_t bytes);

/// Whether device memory is, was or will be at this address.
bool isDeviceAddress(uint64_t address);

/// Every byte starts as 0xFF, which is a NaN in each floating-point format. Null if there is no
/// room.
const Allocation *allocateOnDevice(Context &context, uint64_t bytes);
void freeAllocation(uint64_t address);
void freeAllocations(const Context &context);

} // namespace trainc::simulator
