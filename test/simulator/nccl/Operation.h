// A collective, a send or a receive, as messages to every peer and a local step afterwards.
#pragma once

#include "test/simulator/Device.h"
#include "test/simulator/nccl/Exchange.h"

namespace trainc::simulator::nccl {

struct Operation {
  std::shared_ptr<Communicator> communicator;
  Signature signature;
  /// Null for a receive.
  const std::byte *input = nullptr;
  /// Null for a send.
  std::byte *output = nullptr;
  /// Of a send or a receive.
  int peer = 0;
  /// Keeps the communicator's `graphToken` for as long as a graph holds the operation.
  std::shared_ptr<int> graphToken = nullptr;

  size_t inputBytes() const;
  size_t outputBytes() const;
};

/// A violation unless the buffers are on the device, and lie apart or in place as NCCL defines
/// that.
void checkBuffers(const Operation &operation);

/// Runs the operations of one group side by side.
void runGroup(std::span<const Operation> operations, Memory &memory);

} // namespace trainc::simulator::nccl
