#include "test/simulator/ptx/Syntax.h"

#include <algorithm>
#include <cctype>
#include <charconv>

namespace trainc::simulator::ptx {
namespace {

bool isWordCharacter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '.' ||
         c == '%' || c == '_' || c == '$';
}

bool isSpace(std::string_view word) {
  return word == ".reg" || word == ".param" || word == ".local" || word == ".shared" ||
         word == ".global" || word == ".const";
}

class Parser {
public:
  explicit Parser(std::string_view text) : text(text) { advance(); }

  Module parseModule() {
    Module module;
    while (!token.empty()) {
      if (accept(".version")) {
        std::string_view version = next();
        module.version = integer(version.substr(0, version.find('.'))) * 10 +
                         integer(version.substr(version.find('.') + 1));
      } else if (accept(".target")) {
        module.target = next();
      } else if (accept(".address_size")) {
        expect("64");
      } else if (token == ".entry" || token == ".func") {
        Function function = parseFunction();
        if (!function.body.empty())
          module.functions[function.name] = function;
      } else if (isSpace(token)) {
        for (Variable &variable : parseDeclaration())
          module.variables.push_back(std::move(variable));
      } else if (!accept(".visible") && !accept(".extern") && !accept(".weak")) {
        fail("a directive");
      }
    }
    if (!module.version || module.target.empty())
      throw Unsupported("the PTX lacks .version or .target");
    return module;
  }

  std::vector<Statement> parseBody() {
    std::vector<Statement> statements;
    while (!token.empty()) {
      if (accept(".pragma")) {
        while (!accept(";"))
          next();
        continue;
      }
      const char *begin = token.data();
      statements.push_back(parseStatement());
      statements.back().text = std::string_view(begin, previousEnd);
    }
    return statements;
  }

private:
  void skipPast(std::string_view end) {
    size_t found = text.find(end, position);
    position = found == std::string_view::npos ? text.size() : found + end.size();
  }

  bool at(std::string_view prefix) const { return text.substr(position).starts_with(prefix); }

  void advance() {
    previousEnd = text.data() + position;
    while (position < text.size()) {
      if (text[position] == ' ' || (text[position] >= '\t' && text[position] <= '\r'))
        ++position;
      else if (at("//"))
        skipPast("\n");
      else if (at("/*"))
        skipPast("*/");
      else
        break;
    }
    size_t begin = position;
    while (position < text.size() && (isWordCharacter(text[position]) || at("::")))
      position += text[position] == ':' ? 2 : 1;
    if (position == begin && position < text.size())
      ++position;
    token = text.substr(begin, position - begin);
  }

  [[noreturn]] void fail(std::string_view expected) const {
    auto line = std::ranges::count(text.substr(0, position), '\n') + 1;
    throw Unsupported("expected " + std::string(expected) + " but found '" + std::string(token) +
                      "' in line " + std::to_string(line));
  }

  std::string_view next() {
    if (token.empty())
      fail("more text");
    std::string_view current = token;
    advance();
    return current;
  }

  bool accept(std::string_view expected) {
    if (token != expected)
      return false;
    advance();
    return true;
  }

  void expect(std::string_view expected) {
    if (!accept(expected))
      fail("'" + std::string(expected) + "'");
  }

  uint64_t integer(std::string_view digits, int base = 10) const {
    if (digits.ends_with('U'))
      digits.remove_suffix(1);
    uint64_t value = 0;
    auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, base);
    if (error != std::errc() || end != digits.end())
      throw Unsupported("cannot read the number '" + std::string(digits) + "'");
    return value;
  }

  Operand parseNumber() {
    bool negative = accept("-");
    std::string_view word = next();
    int prefix = word.size() > 2 && word[0] == '0' ? std::tolower(word[1]) : 0;
    if ((prefix == 'f' || prefix == 'd') && !negative)
      return {.kind = prefix == 'f' ? Operand::Single : Operand::Double,
              .number = integer(word.substr(2), 16)};
    uint64_t value =
        prefix == 'x' ? integer(word.substr(2), 16) : integer(word, word[0] == '0' ? 8 : 10);
    return {.kind = Operand::Integer, .number = negative ? -value : value};
  }

  Operand parseList(std::string_view close) {
    Operand list{.kind = Operand::List};
    while (!accept(close)) {
      if (!list.elements.empty())
        expect(",");
      list.elements.push_back(parseOperand());
    }
    return list;
  }

  Operand parseOperand() {
    if (accept("{"))
      return parseList("}");
    if (accept("("))
      return parseList(")");
    if (accept("[")) {
      Operand address = parseOperand();
      address.kind = Operand::Address;
      expect("]");
      return address;
    }
    if (token == "-" || (!token.empty() && std::isdigit(token[0])))
      return parseNumber();
    Operand operand{.negated = accept("!"), .name = next()};
    if (accept("+") || token == "-")
      operand.number = parseNumber().number;
    if (accept("|"))
      return {.kind = Operand::List, .elements = {operand, parseOperand()}};
    return operand;
  }

  void parseInitializer(Variable &variable) {
    Operand value = parseOperand();
    for (const Operand &element :
         value.kind == Operand::List ? value.elements : std::vector{value}) {
      if (element.kind == Operand::Name)
        throw Unsupported("'" + std::string(variable.name) + "' starts as an address");
      for (int bit = 0; bit < variable.type.bits(); bit += 8)
        variable.initializer.push_back(std::byte(element.number >> bit));
    }
    variable.bytes = std::max(variable.bytes, variable.initializer.size());
  }

  /// The space, the type and the alignment.
  Variable parseAttributes() {
    Variable variable;
    variable.space = next().substr(1);
    bool pointer = false;
    while (token.starts_with('.')) {
      if (accept(".ptr")) {
        pointer = true;
      } else if (accept(".align")) {
        size_t alignment = integer(next());
        // After `.ptr` it describes what is pointed at.
        if (!pointer)
          variable.alignment = alignment;
      } else if (std::optional<Type> type = Type::parse(token.substr(1))) {
        variable.type = *type;
        advance();
      } else if (pointer && isSpace(token)) {
        advance();
      } else {
        fail("a type");
      }
    }
    variable.bytes = variable.type.bits() / 8;
    variable.alignment = std::max(variable.alignment, variable.bytes);
    return variable;
  }

  Variable parseDeclarator(Variable variable) {
    variable.name = next();
    if (accept("<")) {
      variable.numbered = true;
      next();
      expect(">");
    }
    while (accept("[")) {
      variable.dynamic = token == "]";
      variable.bytes *= variable.dynamic ? 0 : integer(next());
      expect("]");
    }
    if (accept("="))
      parseInitializer(variable);
    return variable;
  }

  std::vector<Variable> parseDeclaration() {
    Variable attributes = parseAttributes();
    std::vector<Variable> variables;
    do
      variables.push_back(parseDeclarator(attributes));
    while (accept(","));
    expect(";");
    return variables;
  }

  std::vector<Variable> parseParameters() {
    std::vector<Variable> parameters;
    if (!accept("("))
      return parameters;
    while (!accept(")")) {
      if (!parameters.empty())
        expect(",");
      parameters.push_back(parseDeclarator(parseAttributes()));
    }
    return parameters;
  }

  int parseProduct() {
    int product = 1;
    do
      product *= integer(next());
    while (accept(","));
    return product;
  }

  /// Works on characters, which is several times faster than on tokens.
  std::string_view skipBody() {
    const char *begin = token.data();
    for (int depth = 1; depth > 0;) {
      if (position == text.size())
        fail("a body with an end");
      char c = text[position++];
      if (c == '/' && at("/"))
        skipPast("\n");
      depth += (c == '{') - (c == '}');
    }
    advance();
    return {begin, previousEnd};
  }

  Function parseFunction() {
    Function function;
    function.isKernel = next() == ".entry";
    function.results = parseParameters();
    function.name = next();
    function.parameters = parseParameters();
    while (token != "{") {
      if (accept(";"))
        return function;
      if (accept(".maxntid"))
        function.maxThreads = parseProduct();
      else if (accept(".reqntid"))
        function.requiredThreads = function.maxThreads = parseProduct();
      else if (accept(".minnctapersm") || accept(".maxnreg"))
        next();
      else if (!accept(".noreturn"))
        fail("a function's body");
    }
    function.body = skipBody();
    return function;
  }

  Statement parseStatement() {
    if (accept("{"))
      return {.kind = Statement::OpenScope};
    if (accept("}"))
      return {.kind = Statement::CloseScope};
    if (isSpace(token))
      return {.kind = Statement::Declaration, .variables = parseDeclaration()};
    Statement statement;
    if (accept("@"))
      statement.guard = parseOperand();
    statement.name = next();
    if (accept(":"))
      statement.kind = Statement::Label;
    else
      statement.operands = parseList(";").elements;
    return statement;
  }

  std::string_view text;
  size_t position = 0;
  std::string_view token;
  const char *previousEnd = nullptr;
};

} // namespace

std::optional<Type> Type::parse(std::string_view name) {
  static const std::map<std::string_view, Type> types = {
      {"b8", {Bits, 8}},           {"b16", {Bits, 16}},       {"b32", {Bits, 32}},
      {"b64", {Bits, 64}},         {"u8", {Unsigned, 8}},     {"u16", {Unsigned, 16}},
      {"u32", {Unsigned, 32}},     {"u64", {Unsigned, 64}},   {"s8", {Signed, 8}},
      {"s16", {Signed, 16}},       {"s32", {Signed, 32}},     {"s64", {Signed, 64}},
      {"f16", {Float, 16}},        {"f32", {Float, 32}},      {"f64", {Float, 64}},
      {"f16x2", {Float, 16, 2}},   {"f32x2", {Float, 32, 2}}, {"bf16", {BFloat, 16}},
      {"bf16x2", {BFloat, 16, 2}}, {"e4m3x2", {E4M3, 8, 2}},  {"e5m2x2", {E5M2, 8, 2}},
      {"pred", predicate}};
  auto found = types.find(name);
  return found == types.end() ? std::nullopt : std::optional(found->second);
}

Module parseModule(std::string_view text) { return Parser(text).parseModule(); }

std::vector<Statement> parseBody(const Function &function) {
  return Parser(function.body).parseBody();
}

} // namespace trainc::simulator::ptx
