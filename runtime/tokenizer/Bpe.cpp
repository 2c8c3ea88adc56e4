#include "runtime/tokenizer/Bpe.h"

#include "runtime/support/Error.h"
#include "runtime/tokenizer/Utf8.h"

#include <algorithm>
#include <queue>
#include <utility>

namespace trainc::runtime {

static uint64_t keyOf(TokenId left, TokenId right) {
  return static_cast<uint64_t>(left) << 32 | static_cast<uint32_t>(right);
}

Bpe::Bpe(TextTable<TokenId> tokens, const Settings &settings)
    : vocabulary(std::move(tokens)), settings(settings) {
  constexpr std::string_view digits = "0123456789ABCDEF";
  if (settings.fallsBackToBytes)
    for (size_t byte = 0; byte < byteTokens.size(); ++byte)
      byteTokens[byte] = find(concat("<0x", digits[byte / 16], digits[byte % 16], '>'));
  if (settings.unknown)
    unknown = find(*settings.unknown);
  merges.reserve(vocabulary.size());
}

std::optional<TokenId> Bpe::find(std::string_view token) const {
  auto found = vocabulary.find(token);
  return found == vocabulary.end() ? std::nullopt : std::optional(found->second);
}

TokenId Bpe::require(std::string_view token) const {
  if (std::optional<TokenId> id = find(token))
    return *id;
  throw InputError("the token '", token, "' is needed, but is not in the vocabulary");
}

std::optional<char> Bpe::byteOf(TokenId id) const {
  const auto *found =
      std::ranges::find(byteTokens, id, [](auto token) { return token.value_or(-1); });
  return found == byteTokens.end() ? std::nullopt
                                   : std::optional(static_cast<char>(found - byteTokens.begin()));
}

void Bpe::addMerge(std::string_view left, std::string_view right) {
  uint64_t key = keyOf(require(left), require(right));
  merges[key] = {nextRank++, require(std::string(left).append(right))};
}

const Bpe::Merge *Bpe::findMerge(TokenId left, TokenId right) const {
  auto found = merges.find(keyOf(left, right));
  return found == merges.end() ? nullptr : &found->second;
}

TokenIds Bpe::splitCharacters(std::string_view word) const {
  TokenIds symbols;
  // An unknown character waits for the next one, with which it may fuse.
  bool owesUnknown = false;
  auto settleUnknown = [&] {
    if (std::exchange(owesUnknown, false))
      symbols.push_back(unknown ? *unknown : require(*settings.unknown));
  };
  auto hasToken = [&](unsigned char byte) { return byteTokens[byte].has_value(); };
  while (!word.empty()) {
    std::string_view character = firstCharacter(word);
    word.remove_prefix(character.size());
    if (std::optional<TokenId> id = find(character)) {
      settleUnknown();
      symbols.push_back(*id);
    } else if (std::ranges::all_of(character, hasToken)) {
      for (unsigned char byte : character)
        symbols.push_back(*byteTokens[byte]);
    } else if (settings.unknown) {
      if (!settings.fusesUnknown)
        settleUnknown();
      owesUnknown = true;
    }
  }
  settleUnknown();
  return symbols;
}

void Bpe::encode(std::string_view word, TokenIds &ids) const {
  if (std::optional<TokenId> whole = settings.ignoresMerges ? find(word) : std::nullopt)
    return ids.push_back(*whole);

  // The symbols form a linked list, and a merge takes the right one of its two out.
  constexpr TokenId gone = -1;
  TokenIds symbols = splitCharacters(word);
  int64_t count = std::ssize(symbols);
  std::vector<int64_t> before(count);
  std::vector<int64_t> after(count);
  auto mergeAt = [&](int64_t left) {
    bool isPair = left >= 0 && symbols[left] != gone && after[left] < count;
    return isPair ? findMerge(symbols[left], symbols[after[left]]) : nullptr;
  };

  using Candidate = std::pair<int32_t, int64_t>;
  std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> byRankAndPlace;
  auto propose = [&](int64_t left) {
    if (const Merge *merge = mergeAt(left))
      byRankAndPlace.emplace(merge->rank, left);
  };
  for (int64_t i = 0; i < count; ++i) {
    before[i] = i - 1;
    after[i] = i + 1;
    propose(i);
  }
  while (!byRankAndPlace.empty()) {
    auto [rank, left] = byRankAndPlace.top();
    byRankAndPlace.pop();
    const Merge *merge = mergeAt(left);
    if (!merge || merge->rank != rank)
      continue;
    int64_t right = after[left];
    symbols[left] = merge->result;
    symbols[right] = gone;
    after[left] = after[right];
    if (after[left] < count)
      before[after[left]] = left;
    propose(before[left]);
    propose(left);
  }
  for (int64_t i = 0; i < count; i = after[i])
    ids.push_back(symbols[i]);
}

} // namespace trainc::runtime
