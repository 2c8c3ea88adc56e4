// A recursive-descent parser for Python's syntax with `module` and `model` blocks.
#pragma once

#include "frontend/syntax/Ast.h"
#include "frontend/syntax/Lexer.h"

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/SaveAndRestore.h"

namespace trainc::frontend {

class Parser {
public:
  /// The tree lives as long as `arena` and `source`.
  static ast::Block parseFile(llvm::StringRef source, ast::Arena &arena);
  static const ast::Expression *parseLoneExpression(llvm::StringRef source, ast::Arena &arena);

private:
  using Expr = const ast::Expression *;

  /// The names that a function or comprehension mentions, gathered while it is parsed.
  struct NameUses {
    llvm::SetVector<llvm::StringRef> mentioned;
    llvm::DenseSet<llvm::StringRef> bound;
    llvm::DenseSet<llvm::StringRef> captured;
  };

  explicit Parser(ast::Arena &arena) : arena(arena) {}

  // Tokens and names: Parser.cpp.
  const Token &peek(size_t ahead = 0) const;
  Token advance();
  bool accept(llvm::StringRef spelling);
  bool accept(Token::Kind kind);
  void expect(llvm::StringRef spelling);
  llvm::StringRef expectName();
  [[noreturn]] void failExpected(const llvm::Twine &what) const;
  [[nodiscard]] llvm::SaveAndRestore<unsigned> nest();
  void bindName(llvm::StringRef name);
  void bindTarget(Expr target);
  /// The names that an `inlined` scope reads count as read by the enclosing one, not as captured.
  ast::Variables closeScope(bool inlined = false);

  template <typename Node>
  Expr makeExpression(llvm::SMLoc location, Node node) {
    return &arena.expressions.emplace_back(ast::Expression{location, std::move(node)});
  }

  template <typename Node>
  const ast::Statement *makeStatement(llvm::SMLoc location, Node node) {
    return &arena.statements.emplace_back(ast::Statement{location, std::move(node)});
  }

  // Statements: ParseStatements.cpp.
  void parseLine(ast::Block &block);
  void parseSimpleStatements(ast::Block &block);
  ast::Block parseBlock();
  ast::Block parseLoopBody();
  ast::Block parseElse();
  const ast::Statement *parseCompoundStatement();
  const ast::Statement *parseSimpleStatement();
  const ast::Statement *parseAssignment();
  ast::If parseIf();
  ast::For parseFor();
  ast::Import parseImport();
  ast::ImportFrom parseImportFrom();
  llvm::StringRef parseFileName();
  ast::Define parseDefinition(ast::Function::Kind kind);
  std::vector<ast::Parameter> parseParameters(llvm::StringRef closer);
  void parseFunctionBody(ast::Function &function, llvm::function_ref<ast::Block()> parseBody);

  // Expressions, from the loosest binding to the tightest: ParseExpressions.cpp.
  Expr parseTuple(Expr (Parser::*parseElement)());
  Expr parseExpressions() { return parseTuple(&Parser::parseStarredOrExpression); }
  Expr parseTargets();
  Expr parseTarget();
  Expr parseStarredOrExpression();
  Expr parseExpression();
  Expr parseLambda();
  Expr parseLogical(bool isAnd);
  Expr parseNot();
  Expr parseComparison();
  std::optional<ast::BinaryOperator> acceptComparisonOperator();
  Expr parseBinary(int minimumPrecedence = 0);
  Expr parseUnary();
  Expr parsePostfix();
  ast::Call parseCall(Expr callee);
  Expr parseIndex();
  Expr parseAtom();
  Expr parseBrackets(bool isList);
  Expr parseBraces();
  bool atComprehension() const;
  Expr parseComprehension(llvm::StringRef closer);
  bool atExpression() const;

  // Literals: ParseLiterals.cpp.
  Expr parseNumber();
  Expr parseStrings();
  void parseFormattedString(const StringLiteral &literal, ast::FormattedString &result);
  Expr parseEmbedded(llvm::StringRef source);

  ast::Arena &arena;
  std::vector<Token> tokens;
  size_t position = 0;
  unsigned nesting = 0;
  std::vector<NameUses> scopes = {NameUses()};
  bool inLoop = false;
  bool inFunction = false;
};

} // namespace trainc::frontend
