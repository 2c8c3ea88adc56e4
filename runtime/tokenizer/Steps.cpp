#include "runtime/tokenizer/Steps.h"

#include "runtime/tokenizer/Utf8.h"

#include <algorithm>
#include <array>
#include <utf8proc.h>
#include <utility>

namespace trainc::runtime {

static bool isAscii(std::string_view text) {
  return std::ranges::none_of(text, [](char byte) { return byte & 0x80; });
}

Normalizer unicodeNormalizer(bool composes, bool compatible) {
  auto flags = static_cast<utf8proc_option_t>(UTF8PROC_STABLE | (compatible ? UTF8PROC_COMPAT : 0) |
                                              (composes ? UTF8PROC_COMPOSE : UTF8PROC_DECOMPOSE));
  return [flags](std::string_view text, Start) {
    if (isAscii(text))
      return std::string(text);
    uint8_t *bytes = nullptr;
    utf8proc_ssize_t length = utf8proc_map(reinterpret_cast<const uint8_t *>(text.data()),
                                           std::ssize(text), &bytes, flags);
    std::unique_ptr<uint8_t, decltype(&free)> owner(bytes, free);
    // The text is valid, which leaves one way to fail.
    if (length < 0)
      throw std::bad_alloc();
    return std::string(reinterpret_cast<const char *>(bytes), length);
  };
}

Normalizer lowercasing() {
  return [](std::string_view text, Start) {
    std::string lower;
    while (!text.empty()) {
      char32_t character = takeCharacter(text);
      appendCharacter(lower, utf8proc_tolower(static_cast<int32_t>(character)));
      // The one capital whose lower case is two characters.
      if (character == U'\u0130')
        appendCharacter(lower, U'\u0307');
    }
    return lower;
  };
}

static bool isSpace(std::string_view character) {
  static const Pattern space = Pattern::regex(R"(\s)");
  return space.occursIn(character);
}

size_t leadingSpace(std::string_view text) {
  size_t length = 0;
  while (isSpace(firstCharacter(text.substr(length))))
    length += firstCharacter(text.substr(length)).size();
  return length;
}

size_t trailingSpace(std::string_view text) {
  std::string_view rest = text;
  while (isSpace(lastCharacter(rest)))
    rest.remove_suffix(lastCharacter(rest).size());
  return text.size() - rest.size();
}

Normalizer stripping(bool left, bool right) {
  return [=](std::string_view text, Start start) {
    text.remove_prefix(left && start != Start::Continuation ? leadingSpace(text) : 0);
    text.remove_suffix(right ? trailingSpace(text) : 0);
    return std::string(text);
  };
}

Normalizer prepending(std::string prefix) {
  return [prefix = std::move(prefix)](std::string_view text, Start start) {
    return std::string(text.empty() || start == Start::Continuation ? "" : prefix).append(text);
  };
}

Normalizer replacing(Pattern pattern, std::string replacement) {
  return [pattern = std::move(pattern), replacement = std::move(replacement)](std::string_view text,
                                                                              Start) {
    std::string result;
    for (Pattern::Span span : pattern.partition(text))
      result += span.isMatch ? replacement : text.substr(span.begin, span.end - span.begin);
    return result;
  };
}

/// Whether two neighbouring spans belong to one piece.
static bool areJoined(Delimiters delimiters, bool firstIsDelimiter, bool secondIsDelimiter) {
  if (delimiters == Delimiters::MergedWithPrevious)
    return !firstIsDelimiter && secondIsDelimiter;
  if (delimiters == Delimiters::MergedWithNext)
    return firstIsDelimiter && !secondIsDelimiter;
  return delimiters == Delimiters::Contiguous && firstIsDelimiter == secondIsDelimiter;
}

PreTokenizer splitting(Pattern pattern, Delimiters delimiters, bool inverts) {
  return
      [=, pattern = std::move(pattern)](std::string_view text, Start start, const PieceSink &sink) {
        std::vector<Pattern::Span> spans = pattern.partition(text);
        auto isDelimiter = [&](size_t i) { return spans[i].isMatch != inverts; };
        size_t begin = 0;
        for (size_t i = 0; i < spans.size(); ++i) {
          if (i + 1 < spans.size() && areJoined(delimiters, isDelimiter(i), isDelimiter(i + 1)))
            continue;
          if (spans[i].end > begin && !(delimiters == Delimiters::Removed && isDelimiter(i)))
            sink(text.substr(begin, spans[i].end - begin), begin == 0 ? start : Start::Piece);
          begin = spans[i].end;
        }
      };
}

PreTokenizer marking(std::string mark, bool onlyFirst) {
  return [=, mark = std::move(mark)](std::string_view text, Start start, const PieceSink &sink) {
    bool isDue = start == Start::Text || (start == Start::Piece && !onlyFirst);
    if (isDue && !text.starts_with(mark))
      sink(std::string(mark).append(text), start);
    else
      sink(text, start);
  };
}

PreTokenizer applying(Normalizer normalizer) {
  return [normalizer = std::move(normalizer)](std::string_view text, Start start,
                                              const PieceSink &sink) {
    sink(normalizer(text, start), start);
  };
}

/// Printable Latin-1 stands for itself, and the other bytes are numbered from U+0100.
static constexpr std::array<char32_t, 256> byteSpellings = [] {
  std::array<char32_t, 256> spellings{};
  char32_t next = 0x100;
  for (char32_t byte = 0; byte < spellings.size(); ++byte) {
    bool isPrintable = (byte > ' ' && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
    spellings[byte] = isPrintable ? byte : next++;
  }
  return spellings;
}();

std::string spellBytes(std::string_view bytes) {
  std::string spelled;
  for (unsigned char byte : bytes) {
    if (byteSpellings[byte] < 0x80)
      spelled += static_cast<char>(byte);
    else
      appendCharacter(spelled, byteSpellings[byte]);
  }
  return spelled;
}

std::optional<std::string> unspellBytes(std::string_view spelled) {
  std::string bytes;
  while (!spelled.empty()) {
    const auto *found = std::ranges::find(byteSpellings, takeCharacter(spelled));
    if (found == byteSpellings.end())
      return std::nullopt;
    bytes += static_cast<char>(found - byteSpellings.begin());
  }
  return bytes;
}

} // namespace trainc::runtime
