// What this machine's processor can do, and how much of it this process may use.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace trainc::runtime {

/// `avx512_bf16`, `avx512` or `avx2`; empty where the processor has none of them.
std::string_view hostCpuArch();

/// Throws a `RunError` unless a processor of the kind `host` can run code built for `program`.
void requireCpuArch(std::string_view program, std::string_view host = hostCpuArch());

/// The tightest CPU quota of this process's control group and its ancestors, in CPUs.
/// `root` stands for `/`.
std::optional<double> cgroupCpuQuota(const std::string &root = "/");

/// The CPUs in the affinity mask, or the quota rounded up if that is fewer.
int usableCpus();

} // namespace trainc::runtime
