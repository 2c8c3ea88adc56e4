#pragma once

#include "runtime/tokenizer/Bpe.h"
#include "runtime/tokenizer/Steps.h"

#include <bitset>
#include <set>

namespace trainc::runtime {

/// Tokens that are found in a text as they are, before it is split into words.
class AddedTokens {
public:
  struct Token {
    TokenId id = 0;
    /// Whether it counts only between characters that are no part of a word.
    bool standsAlone = false;
    /// Whether it takes the white space on that side with it.
    bool stripsLeft = false;
    bool stripsRight = false;
  };

  void add(const std::string &content, Token token);

  /// Appends the id of each leftmost, longest match, and gives the text between to `sink`.
  void extract(std::string_view text, Start start, TokenIds &ids, const PieceSink &sink) const;

private:
  /// The longest that `text` starts with, or null.
  const std::pair<const std::string, Token> *findPrefix(std::string_view text) const;

  TextTable<Token> tokens;
  std::set<size_t, std::greater<>> lengths;
  std::bitset<256> firstBytes;
};

} // namespace trainc::runtime
