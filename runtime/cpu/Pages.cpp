#include "runtime/cpu/Pages.h"

#include "runtime/support/Error.h"

#include <sys/mman.h>

namespace trainc::runtime {

static uintptr_t roundUpToHugePage(uintptr_t bytes) {
  return (bytes + Pages::hugePageBytes - 1) / Pages::hugePageBytes * Pages::hugePageBytes;
}

Pages::Pages(int64_t bytes, std::string_view purpose)
    : mappedBytes(roundUpToHugePage(bytes) + hugePageBytes),
      mapping(
          mmap(nullptr, mappedBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
  if (mapping == MAP_FAILED)
    throw RunError("out of memory: ", purpose, " needs ", formatBytes(bytes));
  auto address = reinterpret_cast<uintptr_t>(mapping);
  start = static_cast<std::byte *>(mapping) + (roundUpToHugePage(address) - address);
  // Advice only: small pages are slower, and no less correct.
  madvise(start, roundUpToHugePage(bytes), MADV_HUGEPAGE);
}

Pages::~Pages() { munmap(mapping, mappedBytes); }

} // namespace trainc::runtime
