#include "runtime/tokenizer/AddedTokens.h"

#include "runtime/tokenizer/Utf8.h"

namespace trainc::runtime {

void AddedTokens::add(const std::string &content, Token token) {
  if (content.empty())
    return;
  tokens[content] = token;
  lengths.insert(content.size());
  firstBytes.set(static_cast<unsigned char>(content.front()));
}

const std::pair<const std::string, AddedTokens::Token> *
AddedTokens::findPrefix(std::string_view text) const {
  if (!firstBytes[static_cast<unsigned char>(text.front())])
    return nullptr;
  for (size_t length : lengths)
    if (auto found = tokens.find(text.substr(0, length)); found != tokens.end())
      return &*found;
  return nullptr;
}

static bool touchesWord(std::string_view before, std::string_view after) {
  static const Pattern wordCharacter = Pattern::regex(R"([\w\p{Join_Control}])");
  return wordCharacter.occursIn(lastCharacter(before)) ||
         wordCharacter.occursIn(firstCharacter(after));
}

void AddedTokens::extract(std::string_view text, Start start, TokenIds &ids,
                          const PieceSink &sink) const {
  size_t done = 0;
  auto passUpTo = [&](size_t end) {
    if (end > done)
      sink(text.substr(done, end - done), done == 0 ? start : Start::Piece);
  };
  for (size_t at = 0; at < text.size() && !tokens.empty();) {
    const auto *match = findPrefix(text.substr(at));
    if (!match) {
      ++at;
      continue;
    }
    const auto &[content, token] = *match;
    std::string_view before = text.substr(0, at);
    at += content.size();
    std::string_view after = text.substr(at);
    if (token.standsAlone && touchesWord(before, after))
      continue;
    passUpTo(before.size() - (token.stripsLeft ? trailingSpace(before) : 0));
    ids.push_back(token.id);
    done = at + (token.stripsRight ? leadingSpace(after) : 0);
  }
  passUpTo(text.size());
}

} // namespace trainc::runtime
