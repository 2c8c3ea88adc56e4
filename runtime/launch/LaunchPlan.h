#pragma once

#include "runtime/launch/Protocol.h"
#include "runtime/launch/Socket.h"
#include "runtime/options/Options.h"

namespace trainc::runtime {

/// Which ranks this process stands for, and how they find the others.
struct LaunchPlan {
  int64_t size = 1;
  int64_t firstRank = 0;
  /// With more than one, the process starts them as its children.
  int64_t ownRanks = 1;
  /// Where a launcher has set it.
  std::optional<int64_t> localRank;

  /// Where rank 0 listens. Unused where this process starts every rank.
  Endpoint hub;
  /// Under torchrun rank 0 takes any port, and leaves its number in this store.
  std::optional<Endpoint> store;
  std::string jobId;
  /// Tells apart what the user calls machines, even where they are one computer.
  std::string node;
  bool hasLauncher = false;
  bool mergesOutput = false;
  Timeouts timeouts;

  bool isSelfContained() const { return ownRanks == size; }
};

/// For a program of `size` ranks, from the options and the environment. Throws an `InputError`.
LaunchPlan planLaunch(int64_t size, const Options &options);

} // namespace trainc::runtime
