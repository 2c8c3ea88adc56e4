#pragma once

#include "runtime/launch/Link.h"

namespace trainc::runtime {

/// A client of the key-value store that torchrun serves on `MASTER_PORT`.
class TorchStore {
public:
  /// Every call throws a `RunError` once the deadline has passed.
  TorchStore(Endpoint server, Deadline deadline);

  void set(std::string_view key, std::string_view value);
  /// Waits for the key to be set.
  std::string get(std::string_view key);

private:
  void receiveMore();

  Endpoint server;
  Deadline deadline;
  Connection connection;
};

} // namespace trainc::runtime
