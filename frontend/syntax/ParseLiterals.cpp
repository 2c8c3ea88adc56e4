#include "frontend/support/Error.h"
#include "frontend/syntax/Parser.h"

#include "llvm/ADT/APInt.h"
#include "llvm/ADT/StringExtras.h"

using llvm::SMLoc;
using llvm::StringRef;

namespace trainc::frontend {

Parser::Expr Parser::parseNumber() {
  Token token = advance();
  std::string digits = token.text.lower();
  llvm::erase(digits, '_');
  if (token.kind == Token::Kind::Float) {
    double value = 0;
    if (!llvm::to_float(digits, value))
      failAt(token.location(), "'{0}' is not a number", token.text);
    return makeExpression(token.location(), ast::Literal{value});
  }
  // The radix is detected from a prefix only, since a plain leading zero would mean octal.
  bool decimal = llvm::all_of(digits, llvm::isDigit);
  int64_t value = 0;
  if (StringRef(digits).getAsInteger(decimal ? 10 : 0, value))
    failAt(token.location(),
           decimal ? "{0} does not fit in a 64-bit integer" : "'{0}' is not a number", token.text);
  return makeExpression(token.location(), ast::Literal{value});
}

/// Adjacent strings are one string.
Parser::Expr Parser::parseStrings() {
  SMLoc location = peek().location();
  ast::FormattedString result;
  result.parts.emplace_back();
  while (peek().kind == Token::Kind::String) {
    StringLiteral literal(advance());
    if (literal.formatted)
      parseFormattedString(literal, result);
    else
      result.parts.back().text += literal.decode(literal.body);
  }
  if (result.parts.size() == 1)
    return makeExpression(location, ast::Literal{std::move(result.parts.front().text)});
  return makeExpression(location, std::move(result));
}

/// The length of the expression that starts a replacement field.
static size_t fieldExpressionLength(StringRef field) {
  int depth = 0;
  for (size_t length = 0; length < field.size(); ++length) {
    char c = field[length];
    bool conversion = c == '!' && !field.substr(length).starts_with("!=");
    if (depth == 0 && (c == '}' || c == ':' || conversion))
      return length;
    if (StringRef("([{").contains(c))
      ++depth;
    else if (StringRef(")]}").contains(c))
      --depth;
    else if (c == '"' || c == '\'')
      length = std::min(field.find(c, length + 1), field.size());
  }
  return field.size();
}

void Parser::parseFormattedString(const StringLiteral &literal, ast::FormattedString &result) {
  StringRef rest = literal.body;
  while (!rest.empty()) {
    ast::FormattedString::Part &part = result.parts.back();
    StringRef text = rest.take_front(rest.find_first_of("{}"));
    part.text += literal.decode(text);
    rest = rest.drop_front(text.size());
    if (rest.empty())
      return;
    if (rest.starts_with("{{") || rest.starts_with("}}")) {
      part.text += rest.front();
      rest = rest.drop_front(2);
      continue;
    }
    SMLoc brace = locationOf(rest);
    if (!rest.consume_front("{"))
      failAt(brace, "a closing brace in an f-string must be doubled");

    StringRef source = rest.take_front(fieldExpressionLength(rest));
    rest = rest.drop_front(source.size());
    bool echoed = source.rtrim().ends_with("=");
    if (echoed)
      part.text += source;
    part.value = parseEmbedded(echoed ? source.rtrim().drop_back() : source);
    part.useRepr = rest.consume_front("!r") || (echoed && rest.starts_with("}"));
    rest.consume_front("!s");
    if (rest.consume_front(":")) {
      part.format = rest.take_front(rest.find_first_of("{}"));
      rest = rest.drop_front(part.format.size());
    }
    if (!rest.consume_front("}"))
      failAt(brace, "this field of the f-string is not closed");
    result.parts.emplace_back();
  }
}

Parser::Expr Parser::parseEmbedded(StringRef source) {
  std::vector<Token> outerTokens = std::exchange(tokens, tokenizeExpression(source));
  size_t outerPosition = std::exchange(position, 0);
  Expr expression = parseExpressions();
  if (peek().kind != Token::Kind::End)
    failExpected("the end of the expression");
  tokens = std::move(outerTokens);
  position = outerPosition;
  return expression;
}

} // namespace trainc::frontend
