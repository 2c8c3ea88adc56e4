// Streams and their captures. The caller holds the driver's lock.
#pragma once

#include "test/simulator/driver/Scheduler.h"

#include <thread>

namespace trainc::simulator {

struct Stream;

/// Its clocks count over its own branches, of which the first is the stream that began the capture.
struct Graph {
  struct Node {
    std::shared_ptr<const Operation> operation;
    size_t branch = 0;
    Clock after;
  };

  const Context *context = nullptr;
  std::vector<Node> nodes;
  /// How many nodes each branch has.
  Clock end;
};

struct Capture {
  Graph graph;
  /// The stream of each branch. Empty once the capture has ended.
  std::vector<Stream *> streams;
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
  std::thread::id thread = std::this_thread::get_id();
};

struct Stream {
  const Context *context = nullptr;
  /// The legacy stream and the blocking ones wait for each other.
  enum Kind : uint8_t { Legacy, Blocking, NonBlocking } kind = Legacy;
  /// Its own, then those on which the other branches of its graphs run.
  std::vector<size_t> lanes = {the<Scheduler>().newLane()};
  /// What its next work comes after.
  Clock clock = {};

  std::shared_ptr<Capture> capture = nullptr;
  size_t branch = 0;
  Clock clockInCapture = {};
};

Stream &findStream(const Call &call, CUstream handle);
/// Takes in the order between the legacy stream and blocking ones, ahead of any use.
Stream &useStream(const Call &call, CUstream handle);

/// Puts the operation on the stream, or into the graph that it is capturing.
void submit(const Call &call, Stream &stream, Operation operation);

void synchronize(Call &call, const Stream &stream);
void synchronize(Call &call, const Context &context);

/// Declares that the call is one of those that a capture's mode may forbid.
void forbidDuringCapture(const Call &call);

} // namespace trainc::simulator
