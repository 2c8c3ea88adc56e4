#pragma once

#include "runtime/program/Manifest.h"

namespace trainc::runtime {

/// The ranks of the group that `rank` is in, ascending.
inline std::vector<int64_t> ranksOf(Group group, const Mesh &mesh, int64_t rank) {
  std::vector<int64_t> ranks;
  for (int64_t other = 0; other < mesh.ranks(); ++other) {
    bool sharesReplica = other / mesh.shards == rank / mesh.shards;
    bool sharesShard = other % mesh.shards == rank % mesh.shards;
    if (group == Group::All || (group == Group::Shard ? sharesReplica : sharesShard))
      ranks.push_back(other);
  }
  return ranks;
}

} // namespace trainc::runtime
