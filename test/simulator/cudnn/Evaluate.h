// Evaluates an operation graph in f32, one operation after another.
//
// Each tensor is rounded to its own type, and so is each operand of a product to the plan's format,
// as the tensor cores need. That makes the weights of the softmax 16-bit, as in flash attention.
#pragma once

#include "test/simulator/cudnn/Engine.h"
#include "test/simulator/numerics/Operands.h"

namespace trainc::simulator::cudnn {

/// What one call binds the tensors to, by their ids.
struct Bindings {
  std::map<int64_t, void *> addresses;
  std::map<int64_t, float> values;
};

/// 0 for a mode that cannot be evaluated.
size_t countInputs(cudnnPointwiseMode_t mode);

numerics::Region regionOf(const Graph &graph, int64_t id, const void *address);

void evaluate(const Plan &plan, const Bindings &bindings, Memory &memory);

} // namespace trainc::simulator::cudnn
