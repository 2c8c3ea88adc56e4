#include "runtime/tokenizer/Tokenizer.h"

#include "runtime/support/Text.h"
#include "runtime/tokenizer/Utf8.h"

namespace trainc::runtime {

std::string Tokenizer::normalize(std::string_view text, Start start) const {
  std::string normalized(text);
  for (const Normalizer &normalizer : normalizers)
    normalized = normalizer(normalized, start);
  return normalized;
}

std::string Tokenizer::decode(int64_t id) const {
  if (!model && id >= 0 && id <= UINT8_MAX)
    return std::string(1, static_cast<char>(id));
  auto found = texts.find(static_cast<TokenId>(id));
  return found != texts.end() && found->first == id ? found->second : concat('<', id, '>');
}

void Encoder::encodeWord(std::string_view word, TokenIds &ids) {
  constexpr size_t longestRemembered = 64;
  constexpr size_t mostRemembered = 1 << 16;
  if (word.size() > longestRemembered)
    return tokenizer.model->encode(word, ids);
  auto known = knownWords.find(word);
  if (known == knownWords.end()) {
    if (knownWords.size() == mostRemembered)
      knownWords.clear();
    TokenIds tokens;
    tokenizer.model->encode(word, tokens);
    known = knownWords.emplace(word, std::move(tokens)).first;
  }
  ids.insert(ids.end(), known->second.begin(), known->second.end());
}

void Encoder::encode(std::string_view text, TokenIds &ids, Start start) {
  if (!tokenizer.model) {
    for (unsigned char byte : text)
      ids.push_back(byte);
    return;
  }
  // Each pre-tokenizer feeds the next, and the last one the model.
  const std::vector<PreTokenizer> &steps = tokenizer.preTokenizers;
  std::vector<PieceSink> sinks(steps.size() + 1);
  for (size_t i = 0; i < steps.size(); ++i)
    sinks[i] = [&, i](std::string_view piece, Start from) { steps[i](piece, from, sinks[i + 1]); };
  sinks.back() = [&](std::string_view word, Start) { encodeWord(word, ids); };

  tokenizer.rawTokens.extract(text, start, ids, [&](std::string_view piece, Start from) {
    tokenizer.normalizedTokens.extract(tokenizer.normalize(piece, from), from, ids, sinks.front());
  });
}

/// No rule holds for every tokenizer, so this tries the cut on the text around it.
bool Encoder::canCut(std::string_view text, size_t offset) {
  constexpr size_t context = 256;
  size_t begin = offset - std::min(offset, context);
  size_t end = std::min(offset + context, text.size());
  while (begin < offset && !startsCharacter(text[begin]))
    ++begin;
  while (end < text.size() && !startsCharacter(text[end]))
    ++end;
  std::string_view around = text.substr(begin, end - begin);
  // Bad bytes are reported with the part that holds them.
  if (validUtf8Length(around) < around.size())
    return true;

  TokenIds whole;
  TokenIds parts;
  encode(around, whole, Start::Continuation);
  encode(around.substr(0, offset - begin), parts, Start::Continuation);
  encode(around.substr(offset - begin), parts, Start::Continuation);
  return whole == parts;
}

size_t Encoder::findCut(std::string_view text, size_t offset) {
  auto isSpace = [](char byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); };
  // Only at the edge of white space: within a long run, the context would not show its start.
  for (; offset < text.size(); ++offset)
    if (isSpace(text[offset - 1]) != isSpace(text[offset]) && startsCharacter(text[offset]) &&
        canCut(text, offset))
      return offset;
  return text.size();
}

} // namespace trainc::runtime
