// How much of this machine this process may use.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace trainc::runtime {

/// The tightest limits of this process's control group and its ancestors, in CPUs and in bytes.
/// `root` stands for `/`.
std::optional<double> cgroupCpuQuota(const std::string &root = "/");
std::optional<int64_t> cgroupMemoryLimit(const std::string &root = "/");

/// The CPUs in the affinity mask, or the quota rounded up if that is fewer.
int usableCpus();

/// Throws a `RunError` where `bytes` exceed the machine's memory or `limit`. Mapping them could
/// succeed, and the kernel would then kill the process without a word. `stateBytes` is the part
/// that a smaller batch would not free.
void requireMemory(int64_t bytes, int64_t stateBytes,
                   std::optional<int64_t> limit = cgroupMemoryLimit());

} // namespace trainc::runtime
