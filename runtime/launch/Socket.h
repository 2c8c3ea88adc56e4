// TCP and local sockets. None of them blocks.
#pragma once

#include "runtime/support/Descriptor.h"

#include <array>
#include <chrono>
#include <cstdint>
#include <string>

namespace trainc::runtime {

using Deadline = std::chrono::steady_clock::time_point;

inline Deadline deadlineIn(std::chrono::milliseconds time) {
  return std::chrono::steady_clock::now() + time;
}

inline bool hasPassed(Deadline deadline) { return std::chrono::steady_clock::now() >= deadline; }

struct Endpoint {
  std::string host;
  int64_t port = 0;

  std::string describe() const;
};

inline constexpr std::string_view loopbackHost = "127.0.0.1";

/// Listens on that address alone if it is numeric and this machine's own. A name may mean another
/// address to other machines, and a foreign one may be forwarded here: both take every interface.
Descriptor listenOn(const Endpoint &endpoint);

/// Empty where no connection is waiting.
Descriptor acceptFrom(const Descriptor &listener);

/// Tries each address of the host once. Where none answers, the result is empty and `problem` set.
Descriptor tryToConnect(const Endpoint &endpoint, Deadline deadline, std::string &problem);

std::array<Descriptor, 2> createSocketPair();

/// This end of a TCP socket, with a numeric host. Empty for a socket pair.
Endpoint ownEndpoint(const Descriptor &socket);
Endpoint peerEndpoint(const Descriptor &socket);

/// Waits for `poll`'s `events` or an error. False if the deadline came first.
bool waitForSocket(const Descriptor &socket, short events, Deadline deadline);

} // namespace trainc::runtime
