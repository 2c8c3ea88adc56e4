// A second opinion from the real cuDNN, which can judge a graph for a GPU that is only described.
#pragma once

#include "test/simulator/cudnn/Descriptor.h"

#include <optional>
#include <string>

namespace trainc::simulator::cudnn {

/// Builds the operation graph again in the library at `path`, a libcudnn_graph.so.9. Returns its
/// complaint, or nothing if an engine that its heuristics propose supports the graph.
std::optional<std::string> askRealLibrary(const char *path, const Descriptor &operationGraph);

} // namespace trainc::simulator::cudnn
