#pragma once

#include "runtime/collectives/Exchange.h"
#include "runtime/program/Launches.h"

namespace trainc::runtime {

/// Runs the collectives of one group of CPU ranks. Each piece goes straight from its owner to the
/// member that needs it, which adds in rank order: the bits do not depend on where the ranks are.
class Communicator {
public:
  /// See `Exchange`.
  Communicator(World &world, std::span<const int64_t> ranks, bool spins)
      : exchange(world, ranks, spins), sources(ranks.size()) {}

  /// The arguments are those of the launch.
  void run(const Collective &collective, void *const *arguments);

private:
  /// A tensor that is cut into one slice for each member. The last slices may be short, or empty.
  struct Tensor {
    ElementType type;
    const std::byte *input;
    std::byte *output;
    int64_t sliceBytes;
    int64_t wholeBytes;
  };

  /// The same stretch of every slice of a tensor, and its place in a round's pieces.
  struct Stretch {
    const Tensor *tensor;
    int64_t begin;
    int64_t bytes;
    int64_t place;

    int64_t offsetIn(int64_t member) const { return member * tensor->sliceBytes + begin; }
    int64_t bytesIn(int64_t member) const;
  };

  /// Fills `stretches` for one round after another, and calls `action` with the bytes of each.
  template <typename Action>
  void forEachRound(int64_t pieceBytes, Action action);

  /// Each input is one slice, and each output a whole.
  void gather();
  /// Each input is a whole. The output is a slice with a reduction, and a whole without.
  void scatter(std::optional<Collective::Reduction> reduction);
  /// Each input and output is one slice.
  void reduceEverywhere(Collective::Reduction reduction);
  void reduceInSlices(Collective::Reduction reduction);
  void reduceStretch(Collective::Reduction reduction, const Stretch &stretch, const std::byte *own,
                     int64_t bytes);

  Exchange exchange;
  // Kept from call to call, so that a step allocates nothing.
  std::vector<Tensor> tensors;
  std::vector<Stretch> stretches;
  std::vector<const std::byte *> sources;
};

} // namespace trainc::runtime
