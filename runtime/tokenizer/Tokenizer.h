// Turns text into the ids that Hugging Face's `tokenizers` library gives, and ids back into text.
#pragma once

#include "runtime/tokenizer/AddedTokens.h"

namespace trainc::runtime {

/// The parts of a tokenizer.json. As constructed, it makes each byte a token.
struct Tokenizer {
  /// Found before the text is normalized, and after.
  AddedTokens rawTokens;
  AddedTokens normalizedTokens;
  std::vector<Normalizer> normalizers;
  std::vector<PreTokenizer> preTokenizers;
  std::optional<Bpe> model;
  /// What the post-processor puts around each text.
  TokenIds prefix;
  TokenIds suffix;
  /// The bytes that each token stands for.
  std::unordered_map<TokenId, std::string> texts;

  std::string normalize(std::string_view text, Start start) const;
  /// The token's bytes; its number in angle brackets if there is no such token.
  std::string decode(int64_t id) const;
};

/// Throws an `InputError` that names what is wrong or not supported.
Tokenizer parseTokenizer(std::string_view text);

/// One thread's use of a tokenizer, which remembers the words that it has seen.
class Encoder {
public:
  explicit Encoder(const Tokenizer &tokenizer) : tokenizer(tokenizer) {}

  /// Appends the tokens of `text`, without the prefix and the suffix. Unless each byte is a token,
  /// the text must be valid UTF-8.
  void encode(std::string_view text, TokenIds &ids, Start start = Start::Text);

  /// The first place from `offset` on at which `text` can be cut, and its rest encoded as a
  /// continuation, with no change to the tokens. Its size if there is none.
  size_t findCut(std::string_view text, size_t offset);

private:
  bool canCut(std::string_view text, size_t offset);
  void encodeWord(std::string_view word, TokenIds &ids);

  const Tokenizer &tokenizer;
  TextTable<TokenIds> knownWords;
};

} // namespace trainc::runtime
