// How the work and the state are spread over ranks. The driver has resolved every spelling.
#pragma once

#include "compiler/PrecisionOptions.h"

#include <cstdint>
#include <string>
#include <vector>

namespace trainc {

/// Which parameters are gathered, and have their gradients reduced, together.
enum class WrapPolicy : uint8_t { RepeatedBlocks, Classes, Size, None };

struct ShardOptions {
  /// The mesh: there are `replicas * shards` ranks. With one shard, nothing is sharded.
  int64_t replicas = 1;
  int64_t shards = 1;
  /// Whether gathered weights are freed after the forward pass and gathered again: `FULL_SHARD`,
  /// as against `SHARD_GRAD_OP`.
  bool reshardAfterForward = true;

  WrapPolicy wrapPolicy = WrapPolicy::RepeatedBlocks;
  std::vector<std::string> wrapClasses;
  int64_t leastUnitParameters = 0;
  /// Regular expressions over the paths of modules whose parameters stay whole on every rank.
  std::vector<std::string> ignoredModules;

  bool forwardPrefetch = true;
  bool backwardPrefetch = true;
  /// What gradients are exchanged in.
  FloatFormat reduce = FloatFormat::F32;
  /// The size of the all-reduces of replicated gradients.
  int64_t bucketBytes = int64_t{25} << 20;
  bool gathersFp8 = true;
  /// Whether the shards and the optimizer's state live in host memory. Only for a GPU.
  bool offload = false;
};

} // namespace trainc
