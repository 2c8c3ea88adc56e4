#pragma once

#include "runtime/data/TokenCache.h"
#include "runtime/data/TokenInputs.h"

namespace trainc::runtime {

/// Records as examples of one length: each cut or padded to it, or packed in the file's order, with
/// as many in an example as fit whole.
class RecordExamples {
public:
  RecordExamples(std::shared_ptr<const TokenCache> tokens, int64_t length, bool packs);

  int64_t size() const { return examples; }
  std::span<const Record> recordsOf(int64_t example) const;
  /// The tokens of a record that are not cut off.
  int64_t keptOf(const Record &record) const { return std::min(record.length, length); }
  int64_t lineAt(int64_t example, int64_t position) const;

  void read(TokenField field, int64_t example, std::span<int64_t> row) const;

  /// Says how the records of `path` fit. `predictsNext` is whether the model predicts each token
  /// from those before it; it is an `InputError` then if no record has a target.
  void report(const std::string &path, bool predictsNext) const;

private:
  /// The records of the example that starts with the record `first`.
  std::span<const Record> exampleFrom(size_t first) const;
  int64_t valueAt(TokenField field, const Record &record, int64_t position) const;
  TokenId labelAt(const Record &record, int64_t position) const;

  std::shared_ptr<const TokenCache> cache;
  int64_t length;
  bool packs;
  int64_t examples = 0;
  /// The first record of some of the packed examples, from which the others are found.
  std::vector<size_t> landmarks;

  int64_t keptTokens = 0;
  int64_t longest = 0;
  struct Tally {
    int64_t count = 0;
    int64_t firstLine = 0;
    void add(const Record &record) { firstLine = count++ == 0 ? record.line : firstLine; }
  };
  Tally cutShort;
  Tally withoutTargets;
};

} // namespace trainc::runtime
