#include "runtime/cpu/Resources.h"

#include "runtime/support/Error.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <sched.h>
#include <unistd.h>

namespace fs = std::filesystem;

namespace trainc::runtime {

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

static std::optional<int64_t> memoryLimitOf(const fs::path &group) {
  for (const char *file : {"memory.max", "memory.limit_in_bytes"})
    if (int64_t bytes = 0; std::ifstream(group / file) >> bytes)
      return bytes;
  return std::nullopt;
}

/// The least of `limitOf` over this process's group for `controller`, and that group's ancestors.
template <typename T>
static std::optional<T> tightestLimit(const std::string &root, const std::string &controller,
                                      std::optional<T> (*limitOf)(const fs::path &)) {
  std::optional<T> tightest;
  std::ifstream memberships(fs::path(root) / "proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string path;
  while (std::getline(memberships, id, ':') && std::getline(memberships, controllers, ':') &&
         std::getline(memberships, path)) {
    // Version 2 names no controllers; version 1 mounts each hierarchy under their names.
    std::vector<std::string> names = split(controllers, ',');
    if (!names.empty() && std::ranges::count(names, controller) == 0)
      continue;
    fs::path mount = fs::path(root) / "sys/fs/cgroup";
    std::error_code absent;
    if (!names.empty())
      mount /= fs::exists(mount / controllers, absent) ? controllers : controller;

    // A container may see its own group at the mount point, so missing folders are passed over.
    for (fs::path group = fs::path(path).relative_path();; group = group.parent_path()) {
      if (std::optional<T> limit = limitOf(mount / group))
        tightest = std::min(*limit, tightest.value_or(*limit));
      if (group.empty())
        break;
    }
  }
  return tightest;
}

std::optional<double> cgroupCpuQuota(const std::string &root) {
  return tightestLimit(root, "cpu", quotaOf);
}

std::optional<int64_t> cgroupMemoryLimit(const std::string &root) {
  return tightestLimit(root, "memory", memoryLimitOf);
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

void requireMemory(int64_t bytes, int64_t stateBytes, std::optional<int64_t> limit) {
  int64_t installed = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  bool isLimited = limit && *limit < installed;
  int64_t available = isLimited ? *limit : installed;
  if (bytes <= available)
    return;
  std::string advice = "lower --per_device_train_batch_size and raise "
                       "--gradient_accumulation_steps, or lower --per_device_eval_batch_size";
  if (stateBytes > available)
    advice = concat("weights, gradients and optimizer state take ", formatBytes(stateBytes),
                    ", so --freeze some or use a smaller model");
  throw RunError("out of memory: the program needs ", formatBytes(bytes), ", but ",
                 isLimited ? "this process's control group allows " : "this machine has ",
                 formatBytes(available), "; ", advice);
}

} // namespace trainc::runtime
