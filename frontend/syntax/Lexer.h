// Cuts source text into tokens, with Python's rules for indentation and line joining.
#pragma once

#include "frontend/support/Error.h"

#include <string>
#include <vector>

namespace trainc::frontend {

struct Token {
  enum class Kind : uint8_t {
    Name,
    Keyword,
    Symbol,
    Integer,
    Float,
    String,
    Newline,
    Indent,
    Dedent,
    End,
  };

  Kind kind;
  /// A part of the source buffer.
  llvm::StringRef text;

  llvm::SMLoc location() const { return locationOf(text); }
  /// Whether this is the given keyword or symbol.
  bool is(llvm::StringRef spelling) const {
    return (kind == Kind::Keyword || kind == Kind::Symbol) && text == spelling;
  }
};

/// The tokens of a file. The last is `End`.
std::vector<Token> tokenizeFile(llvm::StringRef source);

/// The tokens of an expression, in which line breaks and indentation mean nothing.
std::vector<Token> tokenizeExpression(llvm::StringRef source);

/// The parts of a `String` token.
struct StringLiteral {
  explicit StringLiteral(const Token &token);

  /// A part of `body` with its escape sequences replaced.
  std::string decode(llvm::StringRef part) const;

  /// The text between the quotes.
  llvm::StringRef body;
  bool raw = false;
  bool formatted = false;
};

} // namespace trainc::frontend
