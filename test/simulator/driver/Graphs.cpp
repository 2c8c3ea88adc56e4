// Stream capture, and the graphs that it makes.
#include "test/simulator/driver/Streams.h"

using namespace trainc::simulator;

namespace {

struct Executable {
  Graph graph;
  /// Its launches run one after another, on whichever streams.
  Clock lastLaunch = {};
};

using Graphs = Handles<CUgraph, Graph>;
using Executables = Handles<CUgraphExec, Executable>;

void launch(Executable &executable, Stream &stream) {
  Scheduler &scheduler = the<Scheduler>();
  const Graph &graph = executable.graph;
  while (stream.lanes.size() < graph.end.lanes())
    stream.lanes.push_back(scheduler.newLane());
  std::vector<uint64_t> earlierTasks;
  earlierTasks.reserve(stream.lanes.size());
  for (size_t lane : stream.lanes)
    earlierTasks.push_back(scheduler.submittedTo(lane));

  stream.clock.merge(executable.lastLaunch);
  const Clock start = stream.clock;
  for (const Graph::Node &node : graph.nodes) {
    Clock after = start;
    for (size_t branch = 0; branch < node.after.lanes(); ++branch)
      after.advance(stream.lanes[branch], earlierTasks[branch] + node.after[branch]);
    size_t lane = stream.lanes[node.branch];
    stream.clock.advance(lane,
                         scheduler.submit(node.operation, *graph.context, lane, std::move(after)));
  }
  executable.lastLaunch = stream.clock;
}

} // namespace

CUresult cuStreamBeginCapture(CUstream handle, CUstreamCaptureMode mode) {
  Call call(__func__);
  Stream &stream = useStream(call, handle);
  if (stream.kind == Stream::Legacy)
    call.refuse("capture", "is given the legacy stream");
  if (stream.capture)
    call.refuse("capture", "is given a stream that is being captured already");
  stream.capture = std::make_shared<Capture>();
  stream.capture->graph.context = stream.context;
  stream.capture->streams = {&stream};
  stream.capture->mode = mode;
  stream.branch = 0;
  return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) {
  Call call(__func__);
  *status = findStream(call, stream).capture ? CU_STREAM_CAPTURE_STATUS_ACTIVE
                                             : CU_STREAM_CAPTURE_STATUS_NONE;
  return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream handle, CUgraph *graph) {
  Call call(__func__);
  Stream &origin = useStream(call, handle);
  std::shared_ptr<Capture> capture = origin.capture;
  if (!capture || origin.branch != 0)
    call.refuse("capture", "is given a stream that began no capture");
  if (capture->thread != std::this_thread::get_id() &&
      capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED)
    call.refuse("capture", "is called on another thread than the one that began the capture");
  for (const Graph::Node &node : capture->graph.nodes)
    if (node.after[node.branch] >= origin.clockInCapture[node.branch])
      call.refuse("capture", "finds ", node.operation->name,
                  " on a branch that has not joined the stream that began the capture");

  for (Stream *stream : capture->streams) {
    stream->capture = nullptr;
    stream->clockInCapture = {};
  }
  capture->streams.clear();
  *graph = the<Graphs>().add(std::make_shared<Graph>(std::move(capture->graph)));
  return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph) {
  the<Graphs>().remove(Call(__func__), graph);
  return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph handle,
                                     unsigned long long flags) {
  Call call("cuGraphInstantiate");
  if (flags & ~uint64_t(CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY))
    call.refuse("not-simulated", "is given the flags ", flags);
  const Graph &graph = *the<Graphs>().find(call, handle);
  call.requireOwn(graph.context, "a graph");
  *executable = the<Executables>().add(std::make_shared<Executable>(Executable{graph}));
  return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  the<Executables>().remove(Call(__func__), executable);
  return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec handle, CUstream streamHandle) {
  Call call(__func__);
  Executable &executable = *the<Executables>().find(call, handle);
  call.requireOwn(executable.graph.context, "a graph");
  Stream &stream = useStream(call, streamHandle);
  if (stream.capture)
    call.refuse("capture", "is given a stream that is being captured");
  launch(executable, stream);
  return CUDA_SUCCESS;
}
