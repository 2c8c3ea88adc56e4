// NCCL's functions, for ranks that are processes or threads of this machine.
#include "test/simulator/Text.h"
#include "test/simulator/nccl/Operation.h"
#include "test/simulator/nccl/Reductions.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>

using namespace trainc::simulator;
using namespace trainc::simulator::nccl;

namespace {

struct Library {
  std::mutex mutex;
  std::map<ncclComm_t, std::shared_ptr<Communicator>> communicators;
  uintptr_t lastHandle = 0;
  /// A byte on each device that every operation writes. So two that nothing orders, which can
  /// deadlock in the real NCCL, show as a race.
  std::map<int, CUdeviceptr> orderTokens;
  std::string lastError;
};

Library &library() {
  static auto *instance = new Library;
  return *instance;
}

struct Group {
  int depth = 0;
  CUstream stream = nullptr;
  std::vector<Operation> operations;
};

thread_local Group group;

template <typename... Pieces>
[[noreturn]] void misuse(const Pieces &...pieces) {
  violation("nccl-usage", text(pieces...));
}

ncclResult_t report(const Failure &failure) {
  std::scoped_lock lock(library().mutex);
  library().lastError = failure.message;
  return failure.status;
}

std::shared_ptr<Communicator> find(std::string_view call, ncclComm_t handle) {
  count(call);
  std::scoped_lock lock(library().mutex);
  auto found = library().communicators.find(handle);
  if (found == library().communicators.end())
    violation("invalid-handle", text(call, " is given a communicator that is gone, or never was"));
  return found->second;
}

void leave(ncclComm_t handle, Communicator &communicator) {
  communicator.member(communicator.rank).state = Member::Left;
  std::scoped_lock lock(library().mutex);
  library().communicators.erase(handle);
}

void *orderToken(int device) {
  std::scoped_lock lock(library().mutex);
  return reinterpret_cast<void *>(library().orderTokens.at(device));
}

void makeOrderToken(int device) {
  std::scoped_lock lock(library().mutex);
  CUdeviceptr &token = library().orderTokens[device];
  if (!isDeviceMemory(reinterpret_cast<void *>(token), 1) && cuMemAlloc(&token, 1) != CUDA_SUCCESS)
    throw Failure{ncclUnhandledCudaError, "out of memory"};
}

void enqueueGroup() {
  std::vector<Operation> operations = std::exchange(group.operations, {});
  if (operations.empty())
    return;
  std::string name(nameOf(operations.front().signature.kind));
  void *token = orderToken(operations.front().communicator->device);
  enqueueWaiting(group.stream, name, [token, operations = std::move(operations)](Memory &memory) {
    memory.write(token, 1, "the order of NCCL's operations");
    runGroup(operations, memory);
  });
}

void checkArguments(std::string_view call, const Operation &operation) {
  const Communicator &communicator = *operation.communicator;
  const Signature &signature = operation.signature;
  if (currentDevice() != communicator.device)
    misuse(call, " is called while the communicator's GPU is not current");
  if (unsigned(signature.type) >= ncclNumTypes || unsigned(signature.reduction) >= ncclNumOps)
    misuse(call, " is given an unknown type or reduction");
  for (int rank : {signature.root, operation.peer})
    if (rank < 0 || rank >= communicator.size)
      misuse(call, " is given rank ", rank, " of ", communicator.size);
  if (signature.reduces() && signature.type >= ncclFloat8e4m3 && architecture() < 90)
    misuse(call, " reduces FP8, which needs sm_90");
  if (signature.kind == Kind::PointToPoint && operation.peer == communicator.rank && !group.depth)
    misuse(call, " names its own rank outside a group");
  checkBuffers(operation);
}

ncclResult_t issue(std::string_view call, ncclComm_t handle, CUstream stream, Signature signature,
                   const void *input, void *output, int peer = 0) {
  Operation operation{find(call, handle), signature, static_cast<const std::byte *>(input),
                      static_cast<std::byte *>(output), peer};
  checkArguments(call, operation);
  Communicator &communicator = *operation.communicator;
  std::string connection = text(call, peer);
  if (!isCapturing(stream)) {
    communicator.usedFunctions.insert(connection);
  } else if (communicator.usedFunctions.contains(connection)) {
    operation.signature.isCaptured = true;
    operation.graphToken = communicator.graphToken;
  } else {
    violation("capture", text(call, " is captured before it has connected to its peers; call it "
                                    "once outside a capture"));
  }

  if (!group.operations.empty() &&
      (group.stream != stream || group.operations[0].communicator->device != communicator.device))
    violation("not-simulated", text(call, " is in a group that has several streams"));
  group.stream = stream;
  group.operations.push_back(std::move(operation));
  if (group.depth == 0)
    enqueueGroup();
  return ncclSuccess;
}

} // namespace

ncclResult_t ncclGetVersion(int *version) {
  *version = NCCL_VERSION_CODE;
  return ncclSuccess;
}

const char *ncclGetErrorString(ncclResult_t status) {
  switch (status) {
  case ncclSuccess:
    return "no error";
  case ncclUnhandledCudaError:
    return "unhandled cuda error";
  case ncclSystemError:
    return "unhandled system error";
  case ncclInvalidUsage:
    return "invalid usage";
  case ncclRemoteError:
    return "remote process exited or there was a network error";
  default:
    return "an error that the simulator never gives";
  }
}

const char *ncclGetLastError(ncclComm_t) {
  thread_local std::string message;
  std::scoped_lock lock(library().mutex);
  message = library().lastError;
  return message.c_str();
}

ncclResult_t ncclGetUniqueId(ncclUniqueId *id) try {
  count(__func__);
  *id = Communicator::newId();
  return ncclSuccess;
} catch (const Failure &failure) {
  return report(failure);
}

ncclResult_t ncclCommInitRank(ncclComm_t *handle, int size, ncclUniqueId id, int rank) try {
  count(__func__);
  if (currentDevice() < 0)
    violation("no-context", "ncclCommInitRank is called on a thread that has no current context");
  forbidDuringCapture(__func__);
  if (rank < 0 || rank >= size)
    misuse("ncclCommInitRank is given rank ", rank, " of ", size);
  if (size > maxRanks || group.depth > 0)
    violation("not-simulated", "ncclCommInitRank is in a group, or has more than 64 ranks");
  auto communicator = std::make_shared<Communicator>(id, size, rank, currentDevice());
  makeOrderToken(communicator->device);
  enrol(communicator);
  std::scoped_lock lock(library().mutex);
  *handle = reinterpret_cast<ncclComm_t>(library().lastHandle += 16);
  library().communicators[*handle] = std::move(communicator);
  return ncclSuccess;
} catch (const Failure &failure) {
  return report(failure);
}

ncclResult_t ncclCommCount(ncclComm_t handle, int *size) {
  *size = find(__func__, handle)->size;
  return ncclSuccess;
}

ncclResult_t ncclCommUserRank(ncclComm_t handle, int *rank) {
  *rank = find(__func__, handle)->rank;
  return ncclSuccess;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t handle, ncclResult_t *status) {
  int lost = find(__func__, handle)->lostRank;
  *status = lost < 0 ? ncclSuccess : report({ncclRemoteError, text("rank ", lost, " has left")});
  return ncclSuccess;
}

ncclResult_t ncclCommFinalize(ncclComm_t handle) {
  find(__func__, handle);
  cuCtxSynchronize();
  return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t handle) {
  std::shared_ptr<Communicator> communicator = find(__func__, handle);
  cuCtxSynchronize();
  if (communicator->graphToken.use_count() > 1)
    misuse("ncclCommDestroy would wait for ever, as a graph still holds one of its operations");
  leave(handle, *communicator);
  return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t handle) {
  std::shared_ptr<Communicator> communicator = find(__func__, handle);
  communicator->isAborted = true;
  leave(handle, *communicator);
  return ncclSuccess;
}

ncclResult_t ncclGroupStart() {
  count(__func__);
  ++group.depth;
  return ncclSuccess;
}

ncclResult_t ncclGroupEnd() {
  count(__func__);
  if (group.depth == 0)
    misuse("ncclGroupEnd is called outside a group");
  if (--group.depth == 0)
    enqueueGroup();
  return ncclSuccess;
}

ncclResult_t ncclAllGather(const void *input, void *output, size_t share, ncclDataType_t type,
                           ncclComm_t handle, cudaStream_t stream) {
  return issue(__func__, handle, stream, {Kind::AllGather, share, type}, input, output);
}

ncclResult_t ncclAllReduce(const void *input, void *output, size_t elements, ncclDataType_t type,
                           ncclRedOp_t reduction, ncclComm_t handle, cudaStream_t stream) {
  return issue(__func__, handle, stream, {Kind::AllReduce, elements, type, reduction}, input,
               output);
}

ncclResult_t ncclReduceScatter(const void *input, void *output, size_t share, ncclDataType_t type,
                               ncclRedOp_t reduction, ncclComm_t handle, cudaStream_t stream) {
  return issue(__func__, handle, stream, {Kind::ReduceScatter, share, type, reduction}, input,
               output);
}

ncclResult_t ncclAlltoAll(const void *input, void *output, size_t share, ncclDataType_t type,
                          ncclComm_t handle, cudaStream_t stream) {
  return issue(__func__, handle, stream, {Kind::AllToAll, share, type}, input, output);
}

ncclResult_t ncclBroadcast(const void *input, void *output, size_t elements, ncclDataType_t type,
                           int root, ncclComm_t handle, cudaStream_t stream) {
  return issue(__func__, handle, stream, {Kind::Broadcast, elements, type, ncclSum, root}, input,
               output);
}

ncclResult_t ncclSend(const void *input, size_t elements, ncclDataType_t type, int peer,
                      ncclComm_t handle, cudaStream_t stream) {
  return issue(__func__, handle, stream, {Kind::PointToPoint, elements, type}, input, nullptr,
               peer);
}

ncclResult_t ncclRecv(void *output, size_t elements, ncclDataType_t type, int peer,
                      ncclComm_t handle, cudaStream_t stream) {
  return issue(__func__, handle, stream, {Kind::PointToPoint, elements, type}, nullptr, output,
               peer);
}
