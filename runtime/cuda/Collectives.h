#pragma once

#include "runtime/cuda/Resources.h"
#include "runtime/program/Manifest.h"
#include "runtime/program/World.h"

#include <nccl.h>

#include <span>

namespace trainc::runtime::cuda {

struct Nccl final : Library {
  explicit Nccl(const std::string &soname = "libnccl.so.2");
  std::string describe(int status) const override;

  TRAINC_IMPORT(ncclGetErrorString);
  TRAINC_IMPORT(ncclGetLastError);
  TRAINC_IMPORT(ncclGetUniqueId);
  TRAINC_IMPORT(ncclCommInitRank);
  TRAINC_IMPORT(ncclCommGetAsyncError);
  TRAINC_IMPORT(ncclCommAbort);
  TRAINC_IMPORT(ncclCommDestroy);
  TRAINC_IMPORT(ncclGroupStart);
  TRAINC_IMPORT(ncclGroupEnd);
  TRAINC_IMPORT(ncclAllGather);
  TRAINC_IMPORT(ncclReduceScatter);
  TRAINC_IMPORT(ncclAllReduce);
  TRAINC_IMPORT(ncclSend);
  TRAINC_IMPORT(ncclRecv);
};

/// Runs `Collective`s through NCCL. Every rank makes the same calls in the same order, and gives
/// them all one stream: communicators on unordered streams can deadlock.
class Collectives {
public:
  Collectives(const Mesh &mesh, World &world);
  /// NCCL waits here for the graphs that captured its calls, so those must be gone.
  ~Collectives();

  /// Makes the group's communicator, unless it is there.
  void connect(Group group);

  void enqueue(const Collective &collective, std::span<std::byte *const> arguments,
               CUstream stream) const;

  /// Returns when the event has happened. A collective that has failed never ends, so this throws
  /// where NCCL or the world knows of a failure, the deadline's included.
  void await(CUevent event);

private:
  /// The ranks `first + i * stride` for each `i` below `size`.
  struct Members {
    int64_t first = 0;
    int64_t stride = 1;
    int64_t size = 1;

    auto operator<=>(const Members &) const = default;
  };

  Members membersOf(Group group) const;
  ncclComm_t find(const Members &members) const;
  void enqueuePart(const Collective &collective, const Collective::Part &part, std::byte *input,
                   std::byte *output, CUstream stream) const;
  void checkHealth() const;

  Nccl nccl;
  Mesh mesh;
  World &world;
  /// In the order of their making, which is the same on every rank.
  std::vector<std::pair<Members, ncclComm_t>> communicators;
  bool hasFailed = false;
};

} // namespace trainc::runtime::cuda
