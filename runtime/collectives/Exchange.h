#pragma once

#include "runtime/collectives/Network.h"
#include "runtime/collectives/SharedSegment.h"

#include <optional>

namespace trainc::runtime {

/// Passes bounded pieces among the members of a group, a round at a time. Each member fills its
/// outbox; those of its machine then read that in place, and the others get a copy.
///
/// There are two outboxes, which take turns. A member refills one only after the barrier of the
/// round between, which the others reach when they are done with it; so a round has one barrier.
class Exchange {
public:
  /// Every rank of the world calls this at once, each with the ranks of its own group, ascending.
  Exchange(World &world, std::span<const int64_t> ranks, bool spins);

  int64_t members() const { return std::ssize(sources); }
  int64_t self() const { return member; }

  /// The most that a round takes: one piece for all, or one for each.
  int64_t commonPieceBytes() const { return commonBytes; }
  int64_t ownPieceBytes() const { return ownBytes; }

  std::byte *pieceForAll() const { return outboxes + turn * outboxBytes; }
  std::byte *pieceFor(int64_t other) const { return pieceForAll() + other * ownBytes; }

  /// Each ends a round, whose pieces are `bytes` long on every member.
  void sendToAll(int64_t bytes) { send(0, bytes); }
  void sendToEach(int64_t bytes) { send(ownBytes, bytes); }

  /// Valid until the next round ends.
  const std::byte *pieceFrom(int64_t other) const {
    return sources[other].start + (sources[other].isShared ? sharedOffset : 0);
  }

private:
  struct Source {
    /// The member's outboxes, or the inbox that its pieces are copied to.
    const std::byte *start = nullptr;
    bool isShared = false;
  };

  void send(int64_t stride, int64_t bytes);

  int64_t member;
  int64_t commonBytes;
  int64_t ownBytes;
  int64_t outboxBytes;
  std::optional<SharedSegment> segment;
  std::vector<std::byte> inboxes;
  std::optional<Network> network;
  std::vector<Source> sources;
  std::byte *outboxes = nullptr;
  int64_t turn = 0;
  /// Where this member's piece of the last round lies in the outboxes of the others.
  int64_t sharedOffset = 0;
};

} // namespace trainc::runtime
