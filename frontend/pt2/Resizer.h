// Runs a program that was exported for one batch size at a multiple of that size.
//
// Such a program spells the batch size out as a number, in views and in new tensors. A view of
// examples is resized by following their axis. For a new tensor there is only a guess, which is
// revised if a later node does not fit. The compiler compares the result with the program as it
// was exported, and uses it only if the examples stay apart.
#pragma once

#include "frontend/pt2/ExportedProgram.h"

#include "llvm/ADT/StringSet.h"

namespace trainc::frontend::pt2 {

/// The shape of each value at the exported batch size.
using Shapes = llvm::StringMap<Shape>;

/// Which size of a new tensor, if any, is the batch's. Tensors that are made alike share a guess.
struct Guess {
  /// The operator and the shape.
  std::string subject;
  size_t choiceCount = 0;
};

/// The choice that is taken for each subject; the likeliest is 0.
using Choices = llvm::StringMap<size_t>;

class Resizer {
public:
  Resizer(const Shapes &exported, int64_t batch, int64_t factor, const Choices &choices)
      : exported(exported), batch(batch), factor(factor), choices(choices) {}

  /// Changes the sizes among the arguments of `node`.
  void adapt(const Node &node, Heap &heap, CallArguments &arguments);

  /// Throws `Error` unless the value `name` has grown along one axis at most. `node` is null for
  /// an input.
  void follow(const Node *node, llvm::StringRef name, Tensor tensor);

  /// In the order of the nodes that have run.
  llvm::ArrayRef<Guess> guesses() const { return guessesMade; }

private:
  /// Where a tensor holds the examples.
  struct Examples {
    int64_t axis = 0;
    /// How often the whole batch is repeated along the axis, as the positions of `[T * B]` do.
    int64_t repeats = 1;
  };

  const Shape &shapeOfValue(llvm::StringRef name) const;
  std::optional<Examples> examplesOf(const Argument *argument) const;
  Shape resizeView(const Node &node, const Examples &from);
  void guessSizes(const Node &node, Values &sizes);
  void followSums(const Node &node, llvm::StringRef name);

  const Shapes &exported;
  int64_t batch, factor;
  const Choices &choices;
  std::vector<Guess> guessesMade;
  llvm::StringMap<Examples> examples;
  /// The values that grow with the number of examples.
  llvm::StringSet<> sums;
};

} // namespace trainc::frontend::pt2
