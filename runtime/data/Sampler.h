#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace trainc::runtime {

/// The examples that are computed together, cut into micro-batches.
class GlobalBatch {
public:
  struct Order {
    /// The examples in the file.
    int64_t population = 0;
    /// None for the file's order.
    std::optional<int64_t> seed;
    int64_t epoch = 0;
  };

  /// The positions [first, first + size) of an epoch.
  GlobalBatch(Order order, int64_t first, int64_t size, int64_t microBatchSize)
      : order(order), first(first), examples(size), microBatchSize(microBatchSize) {}

  int64_t size() const { return examples; }
  int64_t microBatches() const { return (examples + microBatchSize - 1) / microBatchSize; }
  int64_t positionOf(int64_t microBatch) const { return microBatch * microBatchSize; }
  /// The indices in the file. The last micro-batch may be short.
  std::vector<int64_t> examplesOf(int64_t microBatch) const;

private:
  Order order;
  int64_t first;
  int64_t examples;
  int64_t microBatchSize;
};

/// A place in the order of an epoch. Both count from 0.
struct DataPosition {
  int64_t epoch = 0;
  int64_t example = 0;
};

/// Deals a file's examples to steps. A step never runs into the next epoch.
struct Sampler {
  int64_t examples = 0;
  int64_t batchSize = 1;
  int64_t accumulationSteps = 1;
  bool dropsShortBatch = false;
  /// None for the file's order.
  std::optional<int64_t> seed;

  int64_t droppedExamples() const { return dropsShortBatch ? examples % batchSize : 0; }
  int64_t globalBatchSize() const { return batchSize * accumulationSteps; }
  int64_t stepsPerEpoch() const { return stepsLeftInEpoch({}); }
  /// The steps that a run takes to come this far.
  int64_t stepsBefore(DataPosition position) const;

  /// The start of the next epoch, where this one has nothing more to deal.
  DataPosition normalize(DataPosition position) const;
  /// The batch at `position`, which is moved past it.
  GlobalBatch take(DataPosition &position) const;
  /// A whole epoch, in the file's order.
  GlobalBatch everything() const;

private:
  int64_t examplesLeftInEpoch(DataPosition position) const;
  int64_t stepsLeftInEpoch(DataPosition position) const;
};

} // namespace trainc::runtime
