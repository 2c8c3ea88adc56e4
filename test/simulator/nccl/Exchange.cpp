#include "test/simulator/nccl/Exchange.h"

#include "test/simulator/Device.h"
#include "test/simulator/Text.h"
#include "test/simulator/nccl/Reductions.h"

#include <algorithm>
#include <ctime>
#include <list>
#include <map>
#include <mutex>

namespace trainc::simulator::nccl {
namespace {

struct Header {
  Signature signature;
  /// How many collectives the two ranks have shared before this one, on any communicator.
  uint64_t earlierCollectives = 0;
};

/// A rank's process and device, which are the same in each of its communicators.
using Identity = std::pair<pid_t, int>;

Identity identify(const Communicator &communicator, int rank) {
  return {communicator.member(rank).process, communicator.member(rank).device};
}

struct Endpoint {
  std::mutex exchanging;
  /// By peer and direction.
  std::map<std::pair<Identity, bool>, uint64_t> collectives;
  std::mutex listing;
  std::vector<std::weak_ptr<Communicator>> communicators;
};

Endpoint &endpointOf(int device) {
  static auto *endpoints = new std::array<Endpoint, maxRanks>;
  return endpoints->at(device);
}

std::string describe(const Signature &signature) {
  return text(nameOf(signature.kind), " of ", signature.count, " ", nameOf(signature.type),
              signature.reduces() ? text(" (", nameOf(signature.reduction), ")") : "",
              signature.kind == Kind::Broadcast ? text(" from rank ", signature.root) : "",
              signature.isCaptured ? " in a graph" : "");
}

/// A message on its way.
class Transfer {
public:
  Transfer(Message &message, Endpoint &endpoint)
      : communicator(*message.communicator), message(message), header{message.signature} {
    if (message.signature.kind != Kind::PointToPoint)
      header.earlierCollectives =
          endpoint.collectives[{identify(communicator, message.peer), message.isOutgoing}]++;
  }

  Channel &channel() const {
    return message.isOutgoing ? communicator.channel(communicator.rank, message.peer)
                              : communicator.channel(message.peer, communicator.rank);
  }

  std::pair<const Channel *, bool> end() const { return {&channel(), message.isOutgoing}; }

  bool isDone() const {
    return moved == sizeof header + message.outgoing.size() + message.incoming.size();
  }

  /// Returns whether anything moved.
  bool advance() {
    size_t before = moved;
    message.isOutgoing ? send() : receive();
    if (moved != before)
      sem_post(&communicator.member(message.peer).bell);
    return moved != before;
  }

  void noteIfPeerHasLeft() const {
    if (communicator.hasLeft(message.peer))
      communicator.lostRank = message.peer;
  }

  /// Refuses a peer that has put the collective that is awaited here on another communicator.
  void lookOn(const Communicator &other) const {
    if (message.isOutgoing || message.signature.kind == Kind::PointToPoint || moved > 0 ||
        &other == &communicator)
      return;
    for (int rank = 0; rank < other.size; ++rank) {
      Header theirs;
      if (identify(other, rank) == identify(communicator, message.peer) &&
          other.channel(rank, other.rank).peek(std::as_writable_bytes(std::span(&theirs, 1))) &&
          theirs.signature.kind != Kind::PointToPoint &&
          theirs.earlierCollectives == header.earlierCollectives)
        refuse(describe(theirs.signature) + " on another communicator");
    }
  }

  bool isHalfReceived() const { return !message.isOutgoing && moved > 0; }

  Communicator &communicator;

private:
  void send() {
    if (moved < sizeof header)
      moved += channel().write(std::as_bytes(std::span(&header, 1)).subspan(moved));
    if (moved >= sizeof header)
      moved += channel().write(message.outgoing.subspan(moved - sizeof header));
  }

  void receive() {
    Header theirs;
    if (auto bytes = std::as_writable_bytes(std::span(&theirs, 1));
        moved == 0 && channel().peek(bytes)) {
      if (theirs.signature != header.signature)
        refuse(describe(theirs.signature));
      if (theirs.earlierCollectives != header.earlierCollectives)
        refuse("a collective on another communicator");
      moved = channel().read(bytes);
    }
    if (moved > 0)
      moved += channel().read(std::span(message.incoming).subspan(moved - sizeof header));
  }

  [[noreturn]] void refuse(const std::string &theirs) const {
    violation("nccl-mismatch",
              text("rank ", communicator.rank, " runs ", describe(header.signature), " where rank ",
                   message.peer, " runs ", theirs));
  }

  Message &message;
  Header header;
  size_t moved = 0;
};

/// Those that share an end of a channel go one after another. Returns whether anything moved.
bool advanceAll(std::list<Transfer> &transfers) {
  bool hasMoved = false;
  std::set<std::pair<const Channel *, bool>> occupied;
  for (Transfer &transfer : transfers) {
    if (occupied.contains(transfer.end()))
      continue;
    hasMoved |= transfer.advance();
    if (!transfer.isDone())
      occupied.insert(transfer.end());
  }
  transfers.remove_if([](const Transfer &transfer) { return transfer.isDone(); });
  return hasMoved;
}

/// Returns whether it rang within a few milliseconds.
bool awaitBell(const Communicator &communicator) {
  sem_t *bell = &communicator.member(communicator.rank).bell;
  timespec deadline = {};
  clock_gettime(CLOCK_MONOTONIC, &deadline);
  deadline.tv_nsec += 20'000'000;
  deadline.tv_sec += deadline.tv_nsec / 1'000'000'000;
  deadline.tv_nsec %= 1'000'000'000;
  bool rang = sem_clockwait(bell, CLOCK_MONOTONIC, &deadline) == 0;
  while (sem_trywait(bell) == 0) {
  }
  return rang;
}

void lookForCause(const std::list<Transfer> &stalled, Endpoint &endpoint) {
  std::scoped_lock lock(endpoint.listing);
  for (const Transfer &transfer : stalled)
    transfer.noteIfPeerHasLeft();
  // In the middle of a message, a channel does not start with a header.
  if (std::ranges::any_of(stalled, &Transfer::isHalfReceived))
    return;
  for (const std::weak_ptr<Communicator> &known : endpoint.communicators)
    if (std::shared_ptr<Communicator> other = known.lock(); other && !other->isAborted)
      for (const Transfer &transfer : stalled)
        transfer.lookOn(*other);
}

} // namespace

std::string_view nameOf(Kind kind) {
  constexpr std::array<std::string_view, 6> names = {"ncclAllGather",     "ncclAllReduce",
                                                     "ncclAlltoAll",      "ncclBroadcast",
                                                     "ncclReduceScatter", "ncclSend or ncclRecv"};
  return names.at(size_t(kind));
}

void enrol(const std::shared_ptr<Communicator> &communicator) {
  Endpoint &endpoint = endpointOf(communicator->device);
  std::scoped_lock lock(endpoint.listing);
  endpoint.communicators.push_back(communicator);
}

bool exchange(std::span<Message> messages) {
  if (messages.empty())
    return true;
  Endpoint &endpoint = endpointOf(messages.front().communicator->device);
  std::scoped_lock lock(endpoint.exchanging);
  std::list<Transfer> transfers;
  for (Message &message : messages)
    transfers.emplace_back(message, endpoint);

  while (!transfers.empty()) {
    if (std::ranges::any_of(transfers,
                            [](auto &each) { return each.communicator.isAborted.load(); }))
      return false;
    // A peer may have sent its last bytes and left since the wait ended.
    if (!advanceAll(transfers) && !awaitBell(transfers.front().communicator) &&
        !advanceAll(transfers))
      lookForCause(transfers, endpoint);
  }
  return true;
}

} // namespace trainc::simulator::nccl
