#pragma once

#include "runtime/launch/Rendezvous.h"

#include <functional>

namespace trainc::runtime {

using Reporter = std::function<void(const Verdict &)>;
using RankMain = std::function<int(int64_t rank, LocalSockets sockets, const Reporter &report)>;

/// Forks this machine's ranks, and like `fork` returns in every process. A child returns what
/// `rankMain` does. The parent passes SIGTERM and SIGINT on, ends all ranks once one has failed,
/// prints the cause, and returns the job's exit status. No rank outlives it.
int superviseRanks(const LaunchPlan &plan, const RankMain &rankMain);

} // namespace trainc::runtime
