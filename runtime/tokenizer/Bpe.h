#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace trainc::runtime {

using TokenId = int32_t;
using TokenIds = std::vector<TokenId>;

struct TextHash : std::hash<std::string_view> {
  // NOLINTNEXTLINE(readability-identifier-naming): the name that lets a map take views as keys.
  using is_transparent = void;
};

template <typename T>
using TextTable = std::unordered_map<std::string, T, TextHash, std::equal_to<>>;

/// Byte-pair encoding: a word starts as characters, and neighbours merge in the order learned.
class Bpe {
public:
  struct Settings {
    /// For a character that the vocabulary lacks. Without it, such a character is dropped.
    std::optional<std::string> unknown;
    bool fusesUnknown = false;
    /// Whether such a character is first tried as the tokens `<0x00>` to `<0xFF>`.
    bool fallsBackToBytes = false;
    /// Whether a word that is in the vocabulary is taken whole.
    bool ignoresMerges = false;
  };

  /// This and `addMerge` throw an `InputError` for a token that is not in the vocabulary.
  Bpe(TextTable<TokenId> tokens, const Settings &settings);
  void addMerge(std::string_view left, std::string_view right);

  const TextTable<TokenId> &tokens() const { return vocabulary; }
  std::optional<TokenId> find(std::string_view token) const;
  /// The byte that a token stands for by fallback.
  std::optional<char> byteOf(TokenId id) const;

  /// Appends the tokens of a word.
  void encode(std::string_view word, TokenIds &ids) const;

private:
  struct Merge {
    int32_t rank = 0;
    TokenId result = 0;
  };

  TokenId require(std::string_view token) const;
  TokenIds splitCharacters(std::string_view word) const;
  const Merge *findMerge(TokenId left, TokenId right) const;

  TextTable<TokenId> vocabulary;
  std::unordered_map<uint64_t, Merge> merges;
  int32_t nextRank = 0;
  std::array<std::optional<TokenId>, 256> byteTokens;
  std::optional<TokenId> unknown;
  Settings settings;
};

} // namespace trainc::runtime
