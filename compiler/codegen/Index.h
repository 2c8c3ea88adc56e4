// Positions in a tensor, kept as sums so that views cost no division where none is needed.
#pragma once

#include "compiler/codegen/Code.h"
#include "compiler/support/Layout.h"

namespace trainc::codegen {

/// `constant + sum of (factor * variable)`, where all is known not to be negative, and each
/// variable to be below its bound. One variable may be the number of the lane.
class Index {
public:
  Index(int64_t constant = 0) : constant(constant) {}

  /// An i64, or a vector of them, below `bound`.
  static Index variable(mlir::Value value, int64_t bound);
  /// The number of the lane, of which the first `active` count.
  static Index lane(int64_t active);

  Index operator+(const Index &other) const;
  Index operator*(int64_t factor) const;
  bool operator==(const Index &other) const = default;

  /// The quotient and the remainder.
  std::pair<Index, Index> divide(Code &code, int64_t divisor) const;
  /// Maps a row-major position to its offset under the strides of `runs`.
  Index restride(Code &code, llvm::ArrayRef<Run> runs) const;

  /// Whether all lanes are at one position.
  bool isUniform() const;
  /// Whether the lanes are at consecutive positions.
  bool isConsecutive() const;
  /// The position of the first lane, for an index that is one of those two.
  Int first(Code &code) const;
  /// A number that `first` is always a multiple of; 0 if that is always 0.
  int64_t factorOfFirst() const;
  /// An i64 if it is uniform, and a vector of them otherwise.
  mlir::Value materialize(Code &code) const;

private:
  struct Term {
    /// Null for the number of the lane.
    mlir::Value value;
    int64_t factor = 0;
    int64_t bound = 0;

    bool isUniform() const;
    bool operator==(const Term &other) const = default;
  };

  int64_t largest() const;
  /// `(high, low)` with `*this == high * unit + low`, where `high` has each term that `unit`
  /// divides.
  std::pair<Index, Index> split(int64_t unit) const;

  int64_t constant;
  llvm::SmallVector<Term, 4> terms;
};

} // namespace trainc::codegen
