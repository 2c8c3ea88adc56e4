#pragma once

#include "runtime/files/MappedFile.h"
#include "runtime/files/StoredArray.h"
#include "runtime/program/Manifest.h"

#include <memory>

namespace trainc::runtime {

/// Throws an `InputError` unless `path` exists and has a format that can be read.
void requireDataFile(const std::string &path);

/// A mapped file of examples, matched to a model's inputs.
class Dataset {
public:
  /// Where one input's values come from.
  struct Column {
    enum class Kind : uint8_t { Stored, Ones, Positions };
    Kind kind = Kind::Stored;
    StoredArray values;
    /// The element at which example 0 starts. Each example follows the one before.
    int64_t start = 0;
  };

  /// The inputs must outlive the data set.
  Dataset(const std::string &path, std::span<const Input> inputs);

  const std::string &path() const { return file->path(); }
  std::span<const Input> inputs() const { return modelInputs; }
  int64_t size() const { return examples; }
  /// The tokens in an example, or 0 where examples are not sequences of tokens.
  int64_t tokensPerExample() const;

  /// Writes one example of one input in the model's type. Throws an `InputError` for a value that
  /// the model cannot take.
  void read(size_t input, int64_t example, std::span<std::byte> row) const;

  /// Checks the examples that hold the first `budget` integers as `read` will, and that the file
  /// has a target somewhere.
  void scan(int64_t budget = int64_t{1} << 25) const;

private:
  void matchTensors(const std::string &path);
  void cutWindows(const std::string &path);
  /// The values are valid until the next call.
  std::span<const int64_t> readIntegers(size_t input, int64_t example) const;
  void check(size_t input, int64_t example, std::span<const int64_t> values) const;

  std::span<const Input> modelInputs;
  std::shared_ptr<MappedFile> file;
  std::vector<Column> columns;
  int64_t examples = 0;
  bool isTokenStream = false;
  mutable std::vector<int64_t> integers;
};

/// Says which values `range` allows, and where.
std::string describeViolation(const IndexRange &range);

} // namespace trainc::runtime
