#include "runtime/data/Sampler.h"

#include "runtime/data/Permutation.h"

#include <algorithm>
#include <numeric>

namespace trainc::runtime {

std::vector<int64_t> GlobalBatch::examplesOf(int64_t microBatch) const {
  int64_t position = positionOf(microBatch);
  std::vector<int64_t> indices(std::min(microBatchSize, examples - position));
  std::iota(indices.begin(), indices.end(), first + position);
  if (order.seed)
    std::ranges::transform(indices, indices.begin(),
                           Permutation(order.population, *order.seed, order.epoch));
  return indices;
}

int64_t Sampler::stepsPerEpoch() const {
  int64_t globalSize = batchSize * accumulationSteps;
  return (examples - droppedExamples() + globalSize - 1) / globalSize;
}

GlobalBatch Sampler::batchOfStep(int64_t step) const {
  int64_t globalSize = batchSize * accumulationSteps;
  int64_t first = (step - 1) % stepsPerEpoch() * globalSize;
  return {{examples, seed, (step - 1) / stepsPerEpoch()},
          first,
          std::min(globalSize, examples - droppedExamples() - first),
          batchSize};
}

GlobalBatch Sampler::everything() const {
  return {{examples, std::nullopt, 0}, 0, examples - droppedExamples(), batchSize};
}

} // namespace trainc::runtime
