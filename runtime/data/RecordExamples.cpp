#include "runtime/data/RecordExamples.h"

#include "runtime/support/Console.h"
#include "runtime/support/Error.h"

#include <algorithm>
#include <numeric>

namespace trainc::runtime {

static constexpr int64_t examplesBetweenLandmarks = 32;

RecordExamples::RecordExamples(std::shared_ptr<const TokenCache> tokens, int64_t length, bool packs)
    : cache(std::move(tokens)), length(length), packs(packs) {
  constexpr size_t recordsBetweenReleases = 1 << 15;
  for (size_t next = 0; next < cache->records().size(); ++examples) {
    if (packs && examples % examplesBetweenLandmarks == 0)
      landmarks.push_back(next);
    for (const Record &record : exampleFrom(next)) {
      if (record.length <= 0 || record.offset < 0 ||
          record.offset + record.length * (record.hasLabels ? 2 : 1) > std::ssize(cache->values()))
        throw RunError("the cached tokens in ", cache->path(), " are damaged; remove that file");
      keptTokens += keptOf(record);
      longest = std::max(longest, record.length);
      if (record.length > length)
        cutShort.add(record);
      if (std::max(record.promptLength, 1) >= keptOf(record))
        withoutTargets.add(record);
      if (++next % recordsBetweenReleases == 0)
        cache->releasePages();
    }
  }
}

std::span<const Record> RecordExamples::exampleFrom(size_t first) const {
  std::span rest = cache->records().subspan(first);
  size_t count = 1;
  int64_t room = length - keptOf(rest.front());
  while (packs && count < rest.size() && keptOf(rest[count]) <= room)
    room -= keptOf(rest[count++]);
  return rest.first(count);
}

std::span<const Record> RecordExamples::recordsOf(int64_t example) const {
  if (!packs)
    return exampleFrom(example);
  size_t first = landmarks[example / examplesBetweenLandmarks];
  for (int64_t i = 0; i < example % examplesBetweenLandmarks; ++i)
    first += exampleFrom(first).size();
  return exampleFrom(first);
}

int64_t RecordExamples::lineAt(int64_t example, int64_t position) const {
  std::span records = recordsOf(example);
  for (; records.size() > 1 && position >= keptOf(records.front()); records = records.subspan(1))
    position -= keptOf(records.front());
  return records.front().line;
}

TokenId RecordExamples::labelAt(const Record &record, int64_t position) const {
  if (position >= keptOf(record))
    return ignoredLabel;
  if (record.hasLabels)
    return cache->values()[record.offset + record.length + position];
  return position < record.promptLength ? ignoredLabel : cache->values()[record.offset + position];
}

int64_t RecordExamples::valueAt(TokenField field, const Record &record, int64_t position) const {
  switch (field) {
  case TokenField::Ids:
    return cache->values()[record.offset + position];
  case TokenField::Targets:
    return labelAt(record, position + 1);
  case TokenField::Labels:
    // The model's shift would have the record before predict this one's first token.
    return packs && position == 0 ? ignoredLabel : labelAt(record, position);
  case TokenField::Mask:
    return 1;
  case TokenField::Positions:
    return position;
  }
  throw std::logic_error("unknown field");
}

void RecordExamples::read(TokenField field, int64_t example, std::span<int64_t> row) const {
  int64_t filled = 0;
  for (const Record &record : recordsOf(example))
    for (int64_t position = 0; position < keptOf(record); ++position)
      row[filled++] = valueAt(field, record, position);

  std::span padding = row.subspan(filled);
  bool isPredicted = field == TokenField::Targets || field == TokenField::Labels;
  if (field == TokenField::Positions)
    std::iota(padding.begin(), padding.end(), packs ? 0 : filled);
  else
    std::ranges::fill(padding, isPredicted ? ignoredLabel : 0);
}

void RecordExamples::report(const std::string &path, bool predictsNext) const {
  int64_t records = std::ssize(cache->records());
  if (records == 0)
    throw InputError(path, " holds no examples");
  if (predictsNext && withoutTargets.count == records)
    throw InputError(path, " has no targets in any of its ", countOf(records, "record"),
                     " within the length limit of ", countOf(length, "token"),
                     cutShort.count > 0 ? "; raise --max_length" : "");

  int64_t paddingPercent = 100 - (100 * keptTokens + examples * length - 1) / (examples * length);
  printMessage(concat(path, ": ", countOf(records, "record"), ", ", countOf(keptTokens, "token"),
                      packs ? concat(", packed into ", countOf(examples, "example")) : "", ", ",
                      paddingPercent, "% padding at length ", length));
  if (cutShort.count > 0)
    warn(path, ": ", cutShort.count, " of ", countOf(records, "record"), " cut short at ",
         countOf(length, "token"), " (the first on line ", cutShort.firstLine, "; the longest has ",
         longest, ")");
  if (predictsNext && withoutTargets.count > 0)
    warn(path, ": ", withoutTargets.count, " of ", countOf(records, "record"),
         " left without targets (the first on line ", withoutTargets.firstLine, ")");
  if (cache->counts().empty > 0)
    warn(path, ": ", countOf(cache->counts().empty, "record"), " without any token left out");
  constexpr int64_t wastefulPercent = 75;
  if (!packs && paddingPercent >= wastefulPercent)
    note(path, ": padding takes as long as text, so --packing or a lower --max_length is faster");
}

} // namespace trainc::runtime
