#include "runtime/launch/Socket.h"

#include "runtime/support/Error.h"

#include <algorithm>
#include <memory>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

using namespace std::chrono_literals;

namespace trainc::runtime {
namespace {

constexpr int socketType = SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC;

using Addresses = std::unique_ptr<addrinfo, decltype(&freeaddrinfo)>;

/// A null host is the wildcard. The result is null where there is a `problem`.
Addresses resolve(const char *host, int64_t port, int flags, int family, std::string &problem) {
  addrinfo hints{};
  hints.ai_flags = flags | AI_NUMERICSERV;
  hints.ai_family = family;
  hints.ai_socktype = SOCK_STREAM;
  addrinfo *found = nullptr;
  if (int status = getaddrinfo(host, std::to_string(port).c_str(), &hints, &found))
    problem = status == EAI_SYSTEM ? systemError() : gai_strerror(status);
  return {found, freeaddrinfo};
}

void setOption(const Descriptor &socket, int level, int name, int value) {
  setsockopt(socket.get(), level, name, &value, sizeof value);
}

void tuneConnection(const Descriptor &socket) {
  setOption(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  // A machine that loses its power or its cable closes nothing, but it stops acknowledging.
  constexpr std::chrono::milliseconds longestOutage = 60s;
  setOption(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, longestOutage.count());
}

/// Empty, with `errno` set, where it fails.
Descriptor tryToListen(const addrinfo &address) {
  Descriptor listener(socket(address.ai_family, socketType, 0));
  if (!listener)
    return {};
  setOption(listener, SOL_SOCKET, SO_REUSEADDR, 1);
  if (bind(listener.get(), address.ai_addr, address.ai_addrlen) != 0 ||
      listen(listener.get(), SOMAXCONN) != 0)
    return {};
  return listener;
}

Endpoint endpointOf(const Descriptor &socket, decltype(&getsockname) query) {
  sockaddr_storage storage{};
  auto *address = reinterpret_cast<sockaddr *>(&storage);
  socklen_t length = sizeof storage;
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  if (query(socket.get(), address, &length) != 0 || storage.ss_family == AF_UNIX ||
      getnameinfo(address, length, host.data(), host.size(), port.data(), port.size(),
                  NI_NUMERICHOST | NI_NUMERICSERV) != 0)
    return {};
  std::string_view name = host.data();
  if (constexpr std::string_view mappedIpv4 = "::ffff:"; name.starts_with(mappedIpv4))
    name.remove_prefix(mappedIpv4.size());
  return {std::string(name), parseInteger(port.data()).value_or(0)};
}

} // namespace

std::string Endpoint::describe() const {
  return host.find(':') == std::string::npos ? concat(host, ':', port)
                                             : concat('[', host, "]:", port);
}

Descriptor listenOn(const Endpoint &endpoint) {
  const char *host = endpoint.host.c_str();
  std::string problem;
  Descriptor listener;
  Addresses numeric = resolve(host, endpoint.port, AI_NUMERICHOST, AF_UNSPEC, problem);
  if (numeric)
    listener = tryToListen(*numeric);
  if (!numeric || (!listener && errno == EADDRNOTAVAIL)) {
    Addresses named = resolve(host, endpoint.port, 0, AF_UNSPEC, problem);
    if (!named)
      throw RunError("cannot find the host ", endpoint.host, ": ", problem);
    if (Addresses any = resolve(nullptr, endpoint.port, AI_PASSIVE, named->ai_family, problem))
      listener = tryToListen(*any);
  }
  if (!listener)
    throw RunError("cannot listen on ", endpoint.describe(), ": ", systemError(),
                   "; give every machine another --main_process_port or MASTER_PORT");
  return listener;
}

Descriptor acceptFrom(const Descriptor &listener) {
  Descriptor socket(accept4(listener.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (socket)
    tuneConnection(socket);
  return socket;
}

Descriptor tryToConnect(const Endpoint &endpoint, Deadline deadline, std::string &problem) {
  Addresses addresses = resolve(endpoint.host.c_str(), endpoint.port, 0, AF_UNSPEC, problem);
  for (const addrinfo *address = addresses.get(); address; address = address->ai_next) {
    Descriptor connection(socket(address->ai_family, socketType, 0));
    int error = 0;
    socklen_t length = sizeof error;
    if (!connection ||
        (connect(connection.get(), address->ai_addr, address->ai_addrlen) && errno != EINPROGRESS))
      error = errno;
    else if (!waitForSocket(connection, POLLOUT, std::min(deadline, deadlineIn(10s))))
      error = ETIMEDOUT;
    else
      getsockopt(connection.get(), SOL_SOCKET, SO_ERROR, &error, &length);
    // Where nobody listens on a local port, the kernel may pick that very port for this end.
    if (error == 0 && ownEndpoint(connection).describe() == peerEndpoint(connection).describe())
      error = ECONNREFUSED;
    if (error == 0) {
      tuneConnection(connection);
      return connection;
    }
    problem = std::generic_category().message(error);
  }
  return {};
}

std::array<Descriptor, 2> createSocketPair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, socketType, 0, ends.data()) != 0)
    throw RunError("cannot connect the ranks of this machine: ", systemError());
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

Endpoint ownEndpoint(const Descriptor &socket) { return endpointOf(socket, getsockname); }

Endpoint peerEndpoint(const Descriptor &socket) { return endpointOf(socket, getpeername); }

bool waitForSocket(const Descriptor &socket, short events, Deadline deadline) {
  do {
    auto left =
        std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
    pollfd wanted{socket.get(), events, 0};
    if (poll(&wanted, 1, static_cast<int>(std::clamp<int64_t>(left.count(), 0, INT32_MAX))) > 0)
      return true;
  } while (!hasPassed(deadline));
  return false;
}

} // namespace trainc::runtime
