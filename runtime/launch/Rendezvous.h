// How a rank finds the hub.
#pragma once

#include "runtime/launch/LaunchPlan.h"
#include "runtime/launch/Link.h"

#include <thread>

namespace trainc::runtime {

/// Socket pairs between the hub and the ranks that were started together with rank 0.
struct LocalSockets {
  /// Only rank 0 has these.
  std::vector<Descriptor> hubEnds;
  Descriptor rankEnd;
};

struct Admission {
  /// The hub's thread, in rank 0. It ends with the job.
  std::jthread hub;
  Link link;
};

/// Starts the hub in rank 0, and returns once the hub has admitted this rank. Throws where the hub
/// turns it away, or is not found in time.
Admission joinJob(const LaunchPlan &plan, int64_t rank, LocalSockets sockets);

} // namespace trainc::runtime
