// The options that say where and how the ranks meet.
#pragma once

#include "runtime/options/OptionChecks.h"

#include <chrono>

namespace trainc::runtime {

struct RendezvousSettings {
  std::chrono::seconds joinTimeout;
  /// The keys that torchrun takes, and that mean nothing here.
  TextList idleKeys;
};

/// Reads `--rdzv_conf`. Throws an `InputError`.
RendezvousSettings resolveRendezvous(const Options &options);

/// Those that have no effect on this many machines, or under this process's launcher.
std::vector<IdleOption> findIdleLaunchOptions(const Options &options);

/// Where the options do not count the ranks, takes their number from this process's launcher.
void adoptLauncher(Options &options);

} // namespace trainc::runtime
