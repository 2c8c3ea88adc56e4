// What is done to a text before its words are looked up: normalizers, then pre-tokenizers.
#pragma once

#include "runtime/tokenizer/Pattern.h"

#include <functional>
#include <optional>
#include <string>

namespace trainc::runtime {

/// Where a piece of text begins, which decides whether a space is put before it.
enum class Start : uint8_t {
  Text,
  /// After an added token or another piece.
  Piece,
  /// In the middle of a piece whose front is tokenised apart.
  Continuation
};

using Normalizer = std::function<std::string(std::string_view, Start)>;

Normalizer unicodeNormalizer(bool composes, bool compatible);
Normalizer lowercasing();
Normalizer stripping(bool left, bool right);
Normalizer prepending(std::string prefix);
Normalizer replacing(Pattern pattern, std::string replacement);

using PieceSink = std::function<void(std::string_view, Start)>;
/// Gives each piece of a text, none of them empty, to the sink.
using PreTokenizer = std::function<void(std::string_view, Start, const PieceSink &)>;

/// What becomes of the matches where a text is split.
enum class Delimiters : uint8_t {
  Removed,
  Isolated,
  MergedWithPrevious,
  MergedWithNext,
  Contiguous
};

PreTokenizer splitting(Pattern pattern, Delimiters delimiters, bool inverts = false);
/// Puts `mark` before each piece, or only before the text, unless it is there.
PreTokenizer marking(std::string mark, bool onlyFirst);
PreTokenizer applying(Normalizer normalizer);

/// Byte-level tokenizers spell each byte as a printable character.
std::string spellBytes(std::string_view bytes);
/// Nothing where some character stands for no byte.
std::optional<std::string> unspellBytes(std::string_view spelled);

/// The bytes of the white space at either end of a text.
size_t leadingSpace(std::string_view text);
size_t trailingSpace(std::string_view text);

} // namespace trainc::runtime
