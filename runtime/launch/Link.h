#pragma once

#include "runtime/launch/Protocol.h"
#include "runtime/launch/Socket.h"

#include <optional>
#include <poll.h>

namespace trainc::runtime {

/// A socket with buffers both ways, so that a peer which is stuck cannot stall its owner.
class Connection {
public:
  Connection() = default;
  explicit Connection(Descriptor socket) : descriptor(std::move(socket)) {}

  const Descriptor &socket() const { return descriptor; }
  /// What to poll for. `poll` passes over a connection that is lost.
  pollfd interest() const;

  void write(std::string_view bytes);
  bool hasUnsentBytes() const { return sent < outgoing.size(); }
  /// Sends and receives what can be without waiting.
  void pump();
  /// Waits until there is something to do, and does it. False if it is lost or the time is up.
  bool pumpUntil(Deadline deadline);

  /// Why it ended; empty while it lasts. What arrived before can still be read.
  const std::string &loss() const { return lossCause; }
  void drop(std::string cause);

  /// The owner erases what it has used.
  std::string incoming;

private:
  void flush();

  Descriptor descriptor;
  std::string outgoing;
  size_t sent = 0;
  std::string lossCause;
};

/// Numbers travel as in memory: every rank is little-endian.
template <typename T>
std::string encodeNumber(T number) {
  return {reinterpret_cast<const char *>(&number), sizeof number};
}

/// Text travels after its length, a u64.
std::string encodeText(std::string_view text);
/// Takes one text off the front, if it is all there.
std::optional<std::string_view> takeText(std::string_view &bytes);

/// A connection that carries messages.
class Link : public Connection {
public:
  using Connection::Connection;

  static std::string encode(const Message &message);
  void send(const Message &message) { write(encode(message)); }
  /// The next message that has arrived. Bytes that are no message drop the link.
  std::optional<Message> receive();
};

} // namespace trainc::runtime
