#include "frontend/support/Error.h"
#include "frontend/syntax/Parser.h"

#include "llvm/ADT/StringSwitch.h"

using llvm::SMLoc;
using llvm::StringRef;

namespace trainc::frontend {

/// Refuses the statements of Python that the language leaves out.
static void refuseUnsupported(const Token &token) {
  if (token.is("@"))
    failAt(token.location(), "decorators are not supported");
  if (token.kind != Token::Kind::Keyword)
    return;
  const char *advice = llvm::StringSwitch<const char *>(token.text)
                           .Case("class", "; write 'module Name(arguments):'")
                           .Case("with", "; to stop a gradient, call .detach()")
                           .Cases({"global", "nonlocal"}, "; return the new value instead")
                           .Case("yield", "; return a list instead")
                           .Cases({"try", "del", "async", "await"}, "")
                           .Default(nullptr);
  if (advice)
    failAt(token.location(), "'{0}' is not supported{1}", token.text, advice);
}

static std::optional<ast::BinaryOperator> augmentedOperator(const Token &token) {
  if (token.kind != Token::Kind::Symbol || !token.text.ends_with("="))
    return std::nullopt;
  for (int index = 0; index <= static_cast<int>(ast::BinaryOperator::ShiftRight); ++index) {
    auto op = static_cast<ast::BinaryOperator>(index);
    if (ast::spellingOf(op) == token.text.drop_back())
      return op;
  }
  return std::nullopt;
}

void Parser::parseLine(ast::Block &block) {
  if (peek().kind == Token::Kind::Indent)
    failAt(peek().location(), "unexpected indentation");
  if (const ast::Statement *statement = parseCompoundStatement())
    block.push_back(statement);
  else
    parseSimpleStatements(block);
}

void Parser::parseSimpleStatements(ast::Block &block) {
  block.push_back(parseSimpleStatement());
  while (accept(";") && peek().kind != Token::Kind::Newline)
    block.push_back(parseSimpleStatement());
  if (!accept(Token::Kind::Newline))
    failExpected("the end of the line");
}

ast::Block Parser::parseBlock() {
  auto level = nest();
  expect(":");
  ast::Block block;
  if (!accept(Token::Kind::Newline)) {
    parseSimpleStatements(block);
    return block;
  }
  if (!accept(Token::Kind::Indent))
    failExpected("an indented block");
  while (!accept(Token::Kind::Dedent))
    parseLine(block);
  return block;
}

ast::Block Parser::parseLoopBody() {
  llvm::SaveAndRestore loop(inLoop, true);
  return parseBlock();
}

ast::Block Parser::parseElse() { return accept("else") ? parseBlock() : ast::Block(); }

/// Returns null where the next statement is a simple one.
const ast::Statement *Parser::parseCompoundStatement() {
  SMLoc location = peek().location();
  if (accept("if"))
    return makeStatement(location, parseIf());
  if (accept("for"))
    return makeStatement(location, parseFor());
  if (accept("while"))
    return makeStatement(location, ast::While{parseExpression(), parseLoopBody(), parseElse()});
  if (accept("def"))
    return makeStatement(location, parseDefinition(ast::Function::Kind::Plain));

  // `module` and `model` are keywords only before another name.
  bool twoNames = peek().kind == Token::Kind::Name && peek(1).kind == Token::Kind::Name;
  if (!twoNames)
    return nullptr;
  StringRef word = advance().text;
  if (word == "module")
    return makeStatement(location, parseDefinition(ast::Function::Kind::Module));
  if (word != "model")
    failAt(location, "a statement cannot start with two names{0}",
           suggest(word, {"module", "model", "def", "return", "import", "for", "assert"}));
  if (nesting > 0)
    failAt(location, "the model must be defined at the top level of its file");
  return makeStatement(location, parseDefinition(ast::Function::Kind::Model));
}

const ast::Statement *Parser::parseSimpleStatement() {
  Token first = peek();
  SMLoc location = first.location();
  refuseUnsupported(first);
  if ((first.is("break") || first.is("continue")) && !inLoop)
    failAt(location, "'{0}' is outside a loop", first.text);
  if (first.is("return") && !inFunction)
    failAt(location, "'return' is outside a function");

  if (accept("pass"))
    return makeStatement(location, ast::Pass());
  if (accept("break"))
    return makeStatement(location, ast::Break());
  if (accept("continue"))
    return makeStatement(location, ast::Continue());
  if (accept("return"))
    return makeStatement(location, ast::Return{atExpression() ? parseExpressions() : nullptr});
  if (accept("assert"))
    return makeStatement(location,
                         ast::Assert{parseExpression(), accept(",") ? parseExpression() : nullptr});
  if (accept("raise"))
    return makeStatement(location, ast::Raise{parseExpression()});
  if (accept("import"))
    return makeStatement(location, parseImport());
  if (accept("from"))
    return makeStatement(location, parseImportFrom());
  return parseAssignment();
}

const ast::Statement *Parser::parseAssignment() {
  SMLoc location = peek().location();
  Expr first = parseExpressions();
  if (std::optional<ast::BinaryOperator> op = augmentedOperator(peek())) {
    if (first->as<ast::Sequence>())
      failAt(location, "'{0}' needs a single target", peek().text);
    bindTarget(first);
    SMLoc operatorLocation = advance().location();
    return makeStatement(operatorLocation, ast::AugmentedAssign{*op, first, parseExpressions()});
  }
  // As in Python, a variable's annotation only documents it.
  if (first->as<ast::Name>() && peek().is(":") && peek(1).kind != Token::Kind::Newline) {
    advance();
    parseExpression();
    if (!peek().is("="))
      failExpected("'='");
  }
  if (!peek().is("="))
    return makeStatement(location, ast::Evaluate{first});

  ast::Assign assign{{}, first};
  while (accept("=")) {
    bindTarget(assign.value);
    assign.targets.push_back(assign.value);
    assign.value = parseExpressions();
  }
  return makeStatement(location, std::move(assign));
}

ast::If Parser::parseIf() {
  ast::If result;
  result.branches.push_back({parseExpression(), parseBlock()});
  while (accept("elif"))
    result.branches.push_back({parseExpression(), parseBlock()});
  result.otherwise = parseElse();
  return result;
}

ast::For Parser::parseFor() {
  Expr target = parseTargets();
  expect("in");
  return {target, parseExpressions(), parseLoopBody(), parseElse()};
}

StringRef Parser::parseFileName() {
  StringRef name = expectName();
  if (peek().is("."))
    failAt(peek().location(), "only a file beside this one can be imported; PyTorch's functions "
                              "and layers need no import and no prefix");
  return name;
}

ast::Import Parser::parseImport() {
  StringRef file = parseFileName();
  StringRef alias = accept("as") ? expectName() : file;
  if (peek().is(","))
    failAt(peek().location(), "import each file on a line of its own");
  bindName(alias);
  return {file, alias};
}

ast::ImportFrom Parser::parseImportFrom() {
  ast::ImportFrom result{parseFileName(), {}};
  expect("import");
  if (peek().is("*")) {
    if (scopes.size() > 1)
      failAt(peek().location(), "'import *' is allowed only at the top level");
    advance();
    return result;
  }
  bool parenthesised = accept("(");
  do {
    StringRef name = expectName();
    result.items.push_back({name, accept("as") ? expectName() : name});
    bindName(result.items.back().alias);
  } while (accept(",") && !peek().is(")"));
  if (parenthesised)
    expect(")");
  return result;
}

ast::Define Parser::parseDefinition(ast::Function::Kind kind) {
  ast::Function &function = arena.functions.emplace_back();
  function.kind = kind;
  function.location = peek().location();
  function.name = expectName();
  bindName(function.name);
  if (kind != ast::Function::Kind::Model) {
    expect("(");
    function.parameters = parseParameters(")");
    expect(")");
  } else if (peek().is("(")) {
    failAt(peek().location(),
           "a model takes no arguments: write 'model {0}:', and make its settings top-level "
           "constants, which -D can override",
           function.name);
  }
  if (kind == ast::Function::Kind::Plain && accept("->"))
    parseExpression();
  parseFunctionBody(function, [&] { return parseBlock(); });
  return {&function};
}

void Parser::parseFunctionBody(ast::Function &function,
                               llvm::function_ref<ast::Block()> parseBody) {
  llvm::SaveAndRestore loop(inLoop, false);
  llvm::SaveAndRestore returns(inFunction, function.kind == ast::Function::Kind::Plain);
  scopes.emplace_back();
  for (const ast::Parameter &parameter : function.parameters) {
    if (scopes.back().bound.contains(parameter.name))
      failAt(parameter.location, "there are two arguments named '{0}'", parameter.name);
    bindName(parameter.name);
  }
  function.body = parseBody();
  function.variables = closeScope();
}

std::vector<ast::Parameter> Parser::parseParameters(StringRef closer) {
  using Kind = ast::Parameter::Kind;
  constexpr size_t maxParameters = 255;
  std::vector<ast::Parameter> parameters;
  Kind plainKind = Kind::Ordinary;
  while (!peek().is(closer)) {
    if (parameters.size() == maxParameters)
      failAt(peek().location(), "a function can have at most {0} arguments", maxParameters);
    Kind kind = plainKind;
    if (accept("**")) {
      kind = Kind::Keywords;
    } else if (plainKind == Kind::Ordinary && accept("*")) {
      plainKind = Kind::KeywordOnly;
      kind = accept(",") ? Kind::KeywordOnly : Kind::Positionals;
    }
    ast::Parameter parameter{peek().location(), kind, expectName()};
    if (closer != ":" && accept(":"))
      parameter.annotation = parseExpression();
    if (kind == plainKind && accept("="))
      parameter.defaultValue = parseExpression();
    if (kind == Kind::Ordinary && !parameter.defaultValue && !parameters.empty() &&
        parameters.back().defaultValue)
      failAt(parameter.location, "'{0}' needs a default, as the argument before it has one",
             parameter.name);
    parameters.push_back(parameter);
    if (!accept(",") || kind == Kind::Keywords)
      break;
  }
  return parameters;
}

} // namespace trainc::frontend
