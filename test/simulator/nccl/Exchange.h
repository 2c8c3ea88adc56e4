// Moves messages between ranks, and checks that both ends mean the same operation.
#pragma once

#include "test/simulator/nccl/Communicator.h"

#include <vector>

namespace trainc::simulator::nccl {

enum class Kind : uint8_t {
  AllGather,
  AllReduce,
  AllToAll,
  Broadcast,
  ReduceScatter,
  PointToPoint
};

/// What the ranks of an operation must agree on.
struct Signature {
  Kind kind = Kind::PointToPoint;
  uint64_t count = 0;
  ncclDataType_t type = ncclInt8;
  ncclRedOp_t reduction = ncclSum;
  int root = 0;
  bool isCaptured = false;

  bool reduces() const { return kind == Kind::AllReduce || kind == Kind::ReduceScatter; }
  bool operator==(const Signature &) const = default;
};

std::string_view nameOf(Kind kind);

/// What one rank sends to another for an operation, or receives from it.
struct Message {
  Communicator *communicator = nullptr;
  int peer = 0;
  Signature signature;
  bool isOutgoing = false;
  std::span<const std::byte> outgoing = {};
  std::vector<std::byte> incoming = {};
};

/// Makes the communicator one of its device's, whose operations all have one order.
void enrol(const std::shared_ptr<Communicator> &communicator);

/// Moves all the messages side by side. They belong to one device. If a peer has left, it goes on
/// waiting, as NCCL may. Returns false if a communicator was aborted.
bool exchange(std::span<Message> messages);

} // namespace trainc::simulator::nccl
