#include "runtime/cpu/Processor.h"

#include "runtime/support/Error.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <sched.h>

namespace fs = std::filesystem;

namespace trainc::runtime {

std::string_view hostCpuArch() {
  // These also ask whether the operating system saves the registers.
  if (!(__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
        __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2")))
    return {};
  bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512dq") &&
                __builtin_cpu_supports("avx512vl");
  if (!avx512)
    return "avx2";
  return __builtin_cpu_supports("avx512bf16") ? "avx512_bf16" : "avx512";
}

void requireCpuArch(std::string_view program, std::string_view host) {
  if (host.empty())
    throw RunError("this processor lacks AVX2 and FMA (x86-64-v3), the least that trainc needs");
  // Each has the instructions of those before it.
  constexpr std::array<std::string_view, 3> archs = {"avx2", "avx512", "avx512_bf16"};
  if (std::ranges::find(archs, program) > std::ranges::find(archs, host))
    throw RunError("this program was built for AVX-512", program == "avx512" ? "" : " with bf16",
                   " (--cpu_arch ", program,
                   "), which this processor lacks; rebuild it with --cpu_arch ", host);
}

/// The quota that one group sets itself, in either version of the interface.
static std::optional<double> quotaOf(const fs::path &group) {
  double quota = 0;
  double period = 0;
  // No limit is `max` in version 2, which fails to parse, and -1 in version 1.
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? std::optional(quota / period) : std::nullopt;
}

std::optional<double> cgroupCpuQuota(const std::string &root) {
  std::optional<double> tightest;
  std::ifstream memberships(fs::path(root) / "proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string path;
  while (std::getline(memberships, id, ':') && std::getline(memberships, controllers, ':') &&
         std::getline(memberships, path)) {
    // Version 2 names no controllers; version 1 mounts each hierarchy under their names.
    std::vector<std::string> names = split(controllers, ',');
    if (!names.empty() && std::ranges::count(names, "cpu") == 0)
      continue;
    fs::path mount = fs::path(root) / "sys/fs/cgroup";
    std::error_code absent;
    if (!names.empty())
      mount /= fs::exists(mount / controllers, absent) ? controllers : "cpu";

    // A container may see its own group at the mount point, so missing folders are passed over.
    for (fs::path group = fs::path(path).relative_path();; group = group.parent_path()) {
      if (std::optional<double> quota = quotaOf(mount / group))
        tightest = std::min(*quota, tightest.value_or(*quota));
      if (group.empty())
        break;
    }
  }
  return tightest;
}

int usableCpus() {
  // One set holds 1024 CPUs, and the kernel refuses a mask smaller than its own.
  std::array<cpu_set_t, 8> mask{};
  int cpus = 1;
  if (sched_getaffinity(0, sizeof mask, mask.data()) == 0)
    cpus = CPU_COUNT_S(sizeof mask, mask.data());
  if (std::optional<double> quota = cgroupCpuQuota(); quota && *quota < cpus)
    cpus = static_cast<int>(std::ceil(*quota));
  return cpus;
}

} // namespace trainc::runtime
