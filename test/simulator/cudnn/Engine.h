// The graphs that cuDNN's fused attention engines accept.
#pragma once

#include "test/simulator/cudnn/Graph.h"

namespace trainc::simulator::cudnn {

struct Plan {
  Graph graph;
  bool backward = false;
  /// False where the queries' gradient is summed with atomics.
  bool deterministic = true;
  /// What the tensor cores multiply.
  numerics::Format format = numerics::Format::BF16;
  int64_t workspaceBytes = 0;
  bool hasRun = false;
};

/// Throws `NoEngine`, as it always does for the passes that TRAINC_SIM_NO_ENGINE names: `forward`,
/// `backward`, or with any other value both.
Plan planAttention(Graph graph);

} // namespace trainc::simulator::cudnn
