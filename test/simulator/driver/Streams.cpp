// Streams and events.
#include "test/simulator/driver/Streams.h"

namespace trainc::simulator {
namespace {

using Time = std::chrono::steady_clock::time_point;

struct Event {
  const Context *context = nullptr;
  bool isTimed = false;
  /// It counts over the capture's branches, if the event was last recorded in one.
  Clock clock = {};
  std::shared_ptr<Capture> capture = nullptr;
  /// Set when the stream gets there.
  std::shared_ptr<std::optional<Time>> time = nullptr;
};

using Streams = Handles<CUstream, Stream>;
using Events = Handles<CUevent, Event>;
using LegacyStreams = std::map<const Context *, CUstream>;
/// The end of the work of each context's destroyed streams.
using Orphans = std::map<const Context *, Clock>;

CUresult createStream(const Call &call, CUstream *handle, unsigned flags) {
  if (flags & ~CU_STREAM_NON_BLOCKING)
    call.refuse("invalid-value", "is given the flags ", flags);
  *handle = the<Streams>().add(std::make_shared<Stream>(
      Stream{.context = &call.context(), .kind = flags ? Stream::NonBlocking : Stream::Blocking}));
  return CUDA_SUCCESS;
}

void requireUncaptured(const Call &call, const Stream &stream) {
  if (stream.capture)
    call.refuse("capture", "is called on a stream that is being captured");
}

const Event &findUncapturedEvent(const Call &call, CUevent handle) {
  const Event &event = *the<Events>().find(call, handle);
  if (event.capture)
    call.refuse("capture", "is given an event that was last recorded in a capture");
  return event;
}

void waitForCaptured(const Call &call, Stream &stream, const Event &event) {
  if (event.capture->streams.empty())
    call.refuse("capture", "is given an event that was last recorded in a capture that has ended");
  if (stream.kind == Stream::Legacy)
    call.refuse("capture", "would draw the legacy stream into a capture");
  if (stream.capture && stream.capture != event.capture)
    call.refuse("capture", "would merge two captures");
  if (!stream.capture) {
    stream.capture = event.capture;
    stream.branch = event.capture->streams.size();
    event.capture->streams.push_back(&stream);
  }
  stream.clockInCapture.merge(event.clock);
}

void enqueueForLibrary(CUstream handle, std::string name, Work work, bool waits) {
  std::string caller = name;
  Call call(caller, Call::StandIn);
  submit(call, useStream(call, handle), {std::move(name), std::move(work), waits});
}

} // namespace

Stream &findStream(const Call &call, CUstream handle) {
  if (handle == CU_STREAM_PER_THREAD)
    call.refuse("not-simulated", "is given the per-thread stream");
  if (!handle || handle == CU_STREAM_LEGACY) {
    CUstream &legacy = the<LegacyStreams>()[&call.context()];
    if (!legacy)
      legacy = the<Streams>().add(std::make_shared<Stream>(Stream{.context = &call.context()}));
    handle = legacy;
  }
  return *the<Streams>().find(call, handle);
}

Stream &useStream(const Call &call, CUstream handle) {
  Stream &stream = findStream(call, handle);
  call.requireOwn(stream.context, "a stream");
  if (stream.kind == Stream::NonBlocking)
    return stream;
  for (const auto &[otherHandle, other] : the<Streams>().objects) {
    if (other->context != stream.context || other->kind == Stream::NonBlocking ||
        other->kind == stream.kind)
      continue;
    if (other->capture)
      call.refuse("capture", "uses the legacy stream while a blocking stream is being captured");
    stream.clock.merge(other->clock);
  }
  return stream;
}

void submit(const Call &call, Stream &stream, Operation operation) {
  auto shared = std::make_shared<const Operation>(std::move(operation));
  if (!stream.capture) {
    size_t lane = stream.lanes.front();
    stream.clock.advance(lane,
                         the<Scheduler>().submit(shared, *stream.context, lane, stream.clock));
    return;
  }
  Graph &graph = stream.capture->graph;
  graph.nodes.push_back({shared, stream.branch, stream.clockInCapture});
  graph.end.advance(stream.branch, graph.end[stream.branch] + 1);
  stream.clockInCapture.advance(stream.branch, graph.end[stream.branch]);
}

void synchronize(Call &call, const Stream &stream) {
  requireUncaptured(call, stream);
  forbidDuringCapture(call);
  the<Scheduler>().waitFor(call, stream.clock);
}

void synchronize(Call &call, const Context &context) {
  Clock end = the<Orphans>()[&context];
  for (const auto &[handle, stream] : the<Streams>().objects) {
    if (stream->context != &context)
      continue;
    if (stream->capture)
      call.refuse("capture", "waits for the whole context while a stream is being captured");
    end.merge(stream->clock);
  }
  the<Scheduler>().waitFor(call, std::move(end));
}

void forbidDuringCapture(const Call &call) {
  for (const auto &[handle, stream] : the<Streams>().objects) {
    const Capture *capture = stream->capture.get();
    if (!capture || capture->mode == CU_STREAM_CAPTURE_MODE_RELAXED)
      continue;
    if (capture->thread == std::this_thread::get_id())
      call.refuse("capture", "allocates or synchronises while this thread is capturing a stream");
    if (capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL)
      call.refuse("capture", "allocates or synchronises while another thread is capturing a "
                             "stream in the global mode");
  }
}

void forbidDuringCapture(std::string_view call) { forbidDuringCapture(Call(call, Call::StandIn)); }

bool isCapturing(CUstream stream) {
  return findStream(Call("a library", Call::StandIn), stream).capture != nullptr;
}

void enqueue(CUstream stream, std::string name, Work work) {
  enqueueForLibrary(stream, std::move(name), std::move(work), false);
}

void enqueueWaiting(CUstream stream, std::string name, Work work) {
  enqueueForLibrary(stream, std::move(name), std::move(work), true);
}

} // namespace trainc::simulator

using namespace trainc::simulator;

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
  return createStream(Call(__func__), stream, flags);
}

/// A priority promises nothing, so it changes nothing here.
CUresult cuStreamCreateWithPriority(CUstream *stream, unsigned flags, int priority) {
  return createStream(Call(__func__), stream, flags);
}

CUresult cuStreamDestroy(CUstream handle) {
  Call call(__func__);
  const Stream &stream = *the<Streams>().find(call, handle);
  requireUncaptured(call, stream);
  the<Orphans>()[stream.context].merge(stream.clock);
  the<Streams>().remove(call, handle);
  return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream) {
  Call call(__func__);
  synchronize(call, useStream(call, stream));
  return CUDA_SUCCESS;
}

CUresult cuStreamQuery(CUstream handle) {
  Call call(__func__);
  const Stream &stream = useStream(call, handle);
  requireUncaptured(call, stream);
  forbidDuringCapture(call);
  return the<Scheduler>().hasReached(call, stream.clock) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult cuStreamWaitEvent(CUstream streamHandle, CUevent eventHandle, unsigned flags) {
  Call call(__func__);
  if (flags != CU_EVENT_WAIT_DEFAULT)
    call.refuse("not-simulated", "is given the flags ", flags);
  Stream &stream = useStream(call, streamHandle);
  const Event &event = *the<Events>().find(call, eventHandle);
  if (event.capture)
    waitForCaptured(call, stream, event);
  else if (stream.capture)
    call.refuse("capture", "makes a captured stream wait for an event from outside its capture");
  else
    stream.clock.merge(event.clock);
  return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
  Call call(__func__);
  if (flags & ~(CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING))
    call.refuse("not-simulated", "is given the flags ", flags);
  *event = the<Events>().add(std::make_shared<Event>(
      Event{.context = &call.context(), .isTimed = !(flags & CU_EVENT_DISABLE_TIMING)}));
  return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event) {
  the<Events>().remove(Call(__func__), event);
  return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent eventHandle, CUstream streamHandle) {
  Call call(__func__);
  Stream &stream = useStream(call, streamHandle);
  Event &event = *the<Events>().find(call, eventHandle);
  call.requireOwn(event.context, "an event");
  if (event.isTimed && !stream.capture) {
    event.time = std::make_shared<std::optional<Time>>();
    submit(call, stream, {"cuEventRecord", [time = event.time](TaskMemory &) {
                            auto lock = lockDriver();
                            *time = std::chrono::steady_clock::now();
                          }});
  }
  event.capture = stream.capture;
  event.clock = stream.capture ? stream.clockInCapture : stream.clock;
  return CUDA_SUCCESS;
}

CUresult cuEventSynchronize(CUevent event) {
  Call call(__func__);
  forbidDuringCapture(call);
  the<Scheduler>().waitFor(call, findUncapturedEvent(call, event).clock);
  return CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent event) {
  Call call(__func__);
  forbidDuringCapture(call);
  bool isDone = the<Scheduler>().hasReached(call, findUncapturedEvent(call, event).clock);
  return isDone ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

/// The time that the simulation took, which says nothing about a GPU.
CUresult cuEventElapsedTime(float *milliseconds, CUevent startHandle, CUevent endHandle) {
  Call call(__func__);
  const Event &start = findUncapturedEvent(call, startHandle);
  const Event &end = findUncapturedEvent(call, endHandle);
  if (!start.time || !end.time)
    call.refuse("invalid-handle", "is given an event without timing, or one never recorded");
  if (!*start.time || !*end.time)
    return CUDA_ERROR_NOT_READY;
  *milliseconds = std::chrono::duration<float, std::milli>(**end.time - **start.time).count();
  return CUDA_SUCCESS;
}
