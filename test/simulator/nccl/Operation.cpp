#include "test/simulator/nccl/Operation.h"

#include "test/simulator/Text.h"
#include "test/simulator/nccl/Reductions.h"

#include <algorithm>

namespace trainc::simulator::nccl {
namespace {

size_t shareBytes(const Signature &signature) { return signature.count * bytesOf(signature.type); }

bool splitsInput(Kind kind) { return kind == Kind::ReduceScatter || kind == Kind::AllToAll; }

bool isInPlace(const Operation &operation) {
  size_t ownShare = operation.communicator->rank * shareBytes(operation.signature);
  switch (operation.signature.kind) {
  case Kind::AllGather:
    return operation.input == operation.output + ownShare;
  case Kind::ReduceScatter:
    return operation.output == operation.input + ownShare;
  case Kind::AllToAll:
    return false;
  default:
    return operation.input == operation.output;
  }
}

/// What this rank would send in NCCL's ring.
int64_t bytesSent(const Operation &operation) {
  const Communicator &communicator = *operation.communicator;
  auto bytes = int64_t(shareBytes(operation.signature));
  switch (operation.signature.kind) {
  case Kind::PointToPoint:
    return operation.input && operation.peer != communicator.rank ? bytes : 0;
  case Kind::Broadcast:
    return (communicator.rank + 1) % communicator.size == operation.signature.root ? 0 : bytes;
  case Kind::AllReduce:
    return 2 * bytes * (communicator.size - 1) / communicator.size;
  default:
    return bytes * (communicator.size - 1);
  }
}

/// A collective adds a message to each rank, itself included, and then one from each.
void addMessages(const Operation &operation, const std::byte *input,
                 std::vector<Message> &messages) {
  Communicator *communicator = operation.communicator.get();
  const Signature &signature = operation.signature;
  size_t share = shareBytes(signature);
  auto send = [&](int peer, std::span<const std::byte> bytes) {
    messages.push_back({communicator, peer, signature, true, bytes});
  };
  auto receive = [&](int peer, size_t bytes) {
    messages.push_back({communicator, peer, signature, false, {}, std::vector<std::byte>(bytes)});
  };
  if (signature.kind == Kind::PointToPoint)
    return operation.input ? send(operation.peer, {input, share}) : receive(operation.peer, share);

  auto bytesFrom = [&](int rank) {
    return signature.kind == Kind::Broadcast && rank != signature.root ? 0 : share;
  };
  for (int peer = 0; peer < communicator->size; ++peer)
    send(peer,
         {input + (splitsInput(signature.kind) ? peer * share : 0), bytesFrom(communicator->rank)});
  for (int peer = 0; peer < communicator->size; ++peer)
    receive(peer, bytesFrom(peer));
}

void reduceRange(const Signature &signature, std::span<const Message> received, int last,
                 size_t begin, size_t end, std::byte *output) {
  size_t offset = begin * bytesOf(signature.type);
  std::vector<const std::byte *> terms;
  for (const Message &message : received)
    terms.push_back(message.incoming.data() + offset);
  reduce(signature.type, signature.reduction, terms, last, end - begin, output + offset);
}

void finish(const Operation &operation, std::span<const Message> messages, std::byte *output) {
  const Signature &signature = operation.signature;
  int size = operation.communicator->size;
  if (signature.kind == Kind::ReduceScatter) {
    reduceRange(signature, messages.last(size), operation.communicator->rank, 0, signature.count,
                output);
  } else if (signature.kind == Kind::AllReduce) {
    for (int rank = 0; rank < size; ++rank)
      reduceRange(signature, messages.last(size), rank, signature.count * rank / size,
                  signature.count * (rank + 1) / size, output);
  } else {
    for (const Message &message : messages)
      output = std::ranges::copy(message.incoming, output).out;
  }
}

} // namespace

size_t Operation::inputBytes() const {
  if ((signature.kind == Kind::PointToPoint && !input) ||
      (signature.kind == Kind::Broadcast && communicator->rank != signature.root))
    return 0;
  return shareBytes(signature) * (splitsInput(signature.kind) ? communicator->size : 1);
}

size_t Operation::outputBytes() const {
  if (signature.kind == Kind::PointToPoint && input)
    return 0;
  bool gathers = signature.kind == Kind::AllGather || signature.kind == Kind::AllToAll;
  return shareBytes(signature) * (gathers ? communicator->size : 1);
}

void checkBuffers(const Operation &operation) {
  std::string_view name = nameOf(operation.signature.kind);
  auto check = [&](const std::byte *buffer, size_t bytes, std::string_view what) {
    auto address = reinterpret_cast<uint64_t>(buffer);
    if (bytes > 0 && !isDeviceMemory(buffer, bytes))
      violation("out-of-bounds", text(name, ": the ", describeRange(address, bytes), " (", what,
                                      ") are in no allocation of this GPU"));
    if (bytes > 0 && address % bytesOf(operation.signature.type))
      violation("misaligned-address", text(name, ": ", what, " is not aligned to its type"));
  };
  size_t inputBytes = operation.inputBytes(), outputBytes = operation.outputBytes();
  check(operation.input, inputBytes, "the input");
  check(operation.output, outputBytes, "the output");
  bool overlaps = inputBytes > 0 && outputBytes > 0 &&
                  operation.input < operation.output + outputBytes &&
                  operation.output < operation.input + inputBytes;
  if (overlaps && !isInPlace(operation))
    violation("nccl-overlap", text(name, " on rank ", operation.communicator->rank,
                                   " has buffers that overlap, but are not in place"));
}

void runGroup(std::span<const Operation> operations, Memory &memory) {
  std::vector<Message> messages;
  std::vector<size_t> firstMessages;
  std::vector<std::byte *> outputs;
  for (const Operation &operation : operations) {
    if (operation.communicator->isAborted)
      return;
    firstMessages.push_back(messages.size());
    addMessages(operation, memory.read(operation.input, operation.inputBytes(), "the input"),
                messages);
    outputs.push_back(memory.write(operation.output, operation.outputBytes(), "the output"));
  }
  firstMessages.push_back(messages.size());
  if (!exchange(messages))
    return;
  for (size_t index = 0; index < operations.size(); ++index) {
    finish(operations[index],
           {messages.data() + firstMessages[index], messages.data() + firstMessages[index + 1]},
           outputs[index]);
    count("nccl.operations_run");
    count("nccl.bytes_sent", bytesSent(operations[index]));
  }
}

} // namespace trainc::simulator::nccl
