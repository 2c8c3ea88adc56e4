#include "runtime/cuda/Streams.h"

#include <set>

namespace trainc::runtime::cuda {

// A collective that waited for room on this GPU would hold up every other rank.
Streams::Streams() : streams{createStream(), createStream(Priority::High), createStream()} {}

/// `events` has one for each launch that another waits for, and then one to fork and join with.
void Streams::enqueueAll(std::span<const Launch> launches, const Enqueue &enqueue,
                         std::vector<Owned<CUevent>> &events) const {
  std::set<Stream> branches;
  for (const Launch &launch : launches)
    branches.insert(launch.stream);
  branches.erase(Stream::Compute);

  CUstream origin = (*this)[Stream::Compute];
  for (Stream branch : branches)
    orderStreams(origin, (*this)[branch], events.back().get());
  for (size_t i = 0; i < launches.size(); ++i) {
    CUstream stream = (*this)[launches[i].stream];
    for (int64_t earlier : launches[i].waits)
      driver().cuStreamWaitEvent(stream, events[earlier].get(), CU_EVENT_WAIT_DEFAULT);
    enqueue(launches[i], stream);
    if (events[i])
      driver().cuEventRecord(events[i].get(), stream);
  }
  for (Stream branch : branches)
    orderStreams((*this)[branch], origin, events.back().get());
}

Owned<CUgraphExec> Streams::capture(std::span<const Launch> launches,
                                    const Enqueue &enqueue) const {
  std::vector<Owned<CUevent>> events(launches.size());
  for (const Launch &launch : launches)
    for (int64_t earlier : launch.waits)
      if (!events.at(earlier))
        events[earlier] = createEvent();
  events.push_back(createEvent());

  const Driver &cu = driver();
  CUstream origin = (*this)[Stream::Compute];
  // The libraries' own threads go on calling the driver meanwhile.
  cu.cuStreamBeginCapture(origin, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
  try {
    enqueueAll(launches, enqueue, events);
  } catch (...) {
    CUgraph spoiled = nullptr;
    if (cu.cuStreamEndCapture.unchecked(origin, &spoiled) == CUDA_SUCCESS)
      cu.cuGraphDestroy.unchecked(spoiled);
    throw;
  }
  Owned<CUgraph> graph =
      create([&](CUgraph *result) { cu.cuStreamEndCapture(origin, result); }, cu.cuGraphDestroy);
  return create(cu.cuGraphInstantiate, cu.cuGraphExecDestroy, graph.get(),
                CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY);
}

} // namespace trainc::runtime::cuda
