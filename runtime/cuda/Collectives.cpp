#include "runtime/cuda/Collectives.h"

#include "runtime/program/Slots.h"
#include "runtime/support/Error.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <thread>

namespace trainc::runtime::cuda {

Nccl::Nccl(const std::string &soname)
    : Library("NCCL", soname,
              "install NCCL 2 for CUDA 13 (`pip install nvidia-nccl-cu13`), or add its folder to "
              "LD_LIBRARY_PATH") {}

std::string Nccl::describe(int status) const {
  const char *detail = ncclGetLastError.unchecked(nullptr);
  return concat(ncclGetErrorString.unchecked(static_cast<ncclResult_t>(status)),
                detail && *detail ? concat(" (", trim(detail), ')') : "");
}

static bool isLoopback(std::string_view address) {
  return address.starts_with("127.") || address == "::1";
}

Collectives::Collectives(const Mesh &mesh, World &world) : mesh(mesh), world(world) {
  // NCCL would otherwise listen on an outward interface even within one machine.
  std::vector<std::string> addresses = world.allGather(world.address());
  if (world.localSize() == world.size() || std::ranges::all_of(addresses, isLoopback))
    setenv("NCCL_SOCKET_IFNAME", "lo", /*replace=*/0);
}

Collectives::~Collectives() {
  // Destroying waits for the other ranks, which may be gone.
  bool aborts = hasFailed || std::uncaught_exceptions() > 0;
  if (!aborts) {
    for (const auto &[members, communicator] : communicators)
      nccl.ncclCommDestroy.unchecked(communicator);
    return;
  }
  // All at once, as each abort waits for graphs that may be stuck in another communicator.
  nccl.ncclGroupStart.unchecked();
  for (const auto &[members, communicator] : communicators)
    nccl.ncclCommAbort.unchecked(communicator);
  nccl.ncclGroupEnd.unchecked();
}

Collectives::Members Collectives::membersOf(Group group) const {
  int64_t shard = world.rank() % mesh.shards;
  if (group == Group::Shard)
    return {world.rank() - shard, 1, mesh.shards};
  if (group == Group::Replica)
    return {shard, mesh.shards, mesh.replicas};
  return {0, 1, mesh.ranks()};
}

ncclComm_t Collectives::find(const Members &members) const {
  for (const auto &[known, communicator] : communicators)
    if (known == members)
      return communicator;
  return nullptr;
}

void Collectives::connect(Group group) {
  Members members = membersOf(group);
  if (find(members))
    return;
  ncclUniqueId id{};
  if (world.rank() == members.first)
    nccl.ncclGetUniqueId(&id);
  std::vector<std::string> ids = world.allGather({id.internal, sizeof id.internal});
  ids[members.first].copy(id.internal, sizeof id.internal);

  World::Wait wait(world);
  ncclComm_t communicator = nullptr;
  nccl.ncclCommInitRank(&communicator, static_cast<int>(members.size), id,
                        static_cast<int>((world.rank() - members.first) / members.stride));
  communicators.emplace_back(members, communicator);
}

static ncclDataType_t reducedType(ElementType type) {
  switch (type) {
  case ElementType::F32:
    return ncclFloat32;
  case ElementType::BF16:
    return ncclBfloat16;
  case ElementType::F16:
    return ncclFloat16;
  default:
    throw std::logic_error("a collective reduces something other than wide floats");
  }
}

/// What is only moved goes as bytes, which every version of NCCL has on every GPU.
void Collectives::enqueuePart(const Collective &collective, const Collective::Part &part,
                              std::byte *input, std::byte *output, CUstream stream) const {
  Members members = membersOf(collective.group);
  ncclComm_t communicator = find(members);
  ncclRedOp_t reduction = collective.reduction == Collective::Reduction::Sum ? ncclSum : ncclMax;
  int64_t bytes = part.count * byteWidth(part.type);
  switch (collective.kind) {
  case Collective::Kind::AllGather:
    return nccl.ncclAllGather(input, output, bytes, ncclUint8, communicator, stream);
  case Collective::Kind::ReduceScatter:
    return nccl.ncclReduceScatter(input, output, part.count, reducedType(part.type), reduction,
                                  communicator, stream);
  case Collective::Kind::AllReduce:
    return nccl.ncclAllReduce(input, output, part.count, reducedType(part.type), reduction,
                              communicator, stream);
  case Collective::Kind::AllToAll:
    for (int peer = 0; peer < members.size; ++peer) {
      nccl.ncclSend(input + peer * bytes, bytes, ncclUint8, peer, communicator, stream);
      nccl.ncclRecv(output + peer * bytes, bytes, ncclUint8, peer, communicator, stream);
    }
  }
}

void Collectives::enqueue(const Collective &collective, std::span<std::byte *const> arguments,
                          CUstream stream) const {
  // The first call of a kind connects to the peers, and waits for them.
  World::Wait wait(world);
  size_t parts = collective.parts.size();
  nccl.ncclGroupStart();
  try {
    for (size_t i = 0; i < parts; ++i)
      enqueuePart(collective, collective.parts[i], arguments[i], arguments[parts + i], stream);
  } catch (...) {
    // Within an open group, NCCL would only queue the abort that follows.
    nccl.ncclGroupEnd.unchecked();
    throw;
  }
  nccl.ncclGroupEnd();
}

void Collectives::checkHealth() const {
  world.checkHealth();
  for (const auto &[members, communicator] : communicators) {
    ncclResult_t status = ncclSuccess;
    nccl.ncclCommGetAsyncError(communicator, &status);
    if (status != ncclSuccess && status != ncclInProgress)
      nccl.fail("a collective", status);
  }
}

void Collectives::await(CUevent event) {
  // The GPU idles from the event until the next step is launched, so the pauses are short.
  constexpr std::chrono::microseconds pause(50);
  constexpr int64_t pausesBetweenChecks = 100;

  World::Wait wait(world);
  hasFailed = true;
  CUresult status = CUDA_SUCCESS;
  for (int64_t pauses = 1;
       (status = driver().cuEventQuery.unchecked(event)) == CUDA_ERROR_NOT_READY; ++pauses) {
    if (pauses % pausesBetweenChecks == 0)
      checkHealth();
    std::this_thread::sleep_for(pause);
  }
  driver().cuEventQuery.check(status);
  hasFailed = false;
}

} // namespace trainc::runtime::cuda
