// The members of modules, and the paths that name parameters.
#pragma once

#include "frontend/eval/Objects.h"
#include "frontend/ops/Graph.h"

namespace trainc::frontend {

struct Member {
  std::string path;
  /// A parameter or a module.
  Value value;
};

/// Every path from `root` to a parameter or a module, in the order of PyTorch's
/// `named_parameters`. What is shared appears once for each of its paths.
std::vector<Member> membersOf(const Instance &root, Graph &graph, Heap &heap);

} // namespace trainc::frontend
