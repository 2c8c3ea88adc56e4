// The syntax tree. Its names point into the source buffer.
#pragma once

#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/SMLoc.h"

#include <deque>
#include <string>
#include <variant>
#include <vector>

namespace trainc::frontend::ast {

struct Expression;
struct Statement;
using Block = std::vector<const Statement *>;
using Expressions = std::vector<const Expression *>;

enum class UnaryOperator : uint8_t { Plus, Minus, Invert, Not };

enum class BinaryOperator : uint8_t {
  Add,
  Subtract,
  Multiply,
  Divide,
  FloorDivide,
  Modulo,
  Power,
  MatrixMultiply,
  And,
  Or,
  Xor,
  ShiftLeft,
  ShiftRight,
  Equal,
  NotEqual,
  Less,
  LessEqual,
  Greater,
  GreaterEqual,
  In,
  NotIn,
  Is,
  IsNot,
};

llvm::StringRef spellingOf(BinaryOperator op);

/// The variables of a function, a comprehension or a file.
struct Variables {
  /// Those that it binds, in the order of their first appearance.
  llvm::SetVector<llvm::StringRef> bound;
  /// Those that a function inside it reads.
  llvm::DenseSet<llvm::StringRef> captured;
};

struct Parameter {
  enum class Kind : uint8_t { Ordinary, KeywordOnly, Positionals, Keywords };
  llvm::SMLoc location;
  Kind kind = Kind::Ordinary;
  llvm::StringRef name;
  const Expression *annotation = nullptr;
  const Expression *defaultValue = nullptr;
};

/// A `def`, a `lambda`, a `module` or the `model`.
struct Function {
  enum class Kind : uint8_t { Plain, Module, Model };
  llvm::SMLoc location;
  Kind kind = Kind::Plain;
  llvm::StringRef name;
  std::vector<Parameter> parameters;
  Block body;
  Variables variables;
};

struct None {};
struct Ellipsis {};

struct Literal {
  std::variant<None, Ellipsis, bool, int64_t, double, std::string> value;
};

struct FormattedString {
  /// Text, followed by a value where there is one.
  struct Part {
    std::string text;
    const Expression *value = nullptr;
    bool useRepr = false;
    llvm::StringRef format;
  };
  std::vector<Part> parts;
};

struct Name {
  llvm::StringRef name;
};

struct Unary {
  UnaryOperator op;
  const Expression *operand;
};

struct Binary {
  BinaryOperator op;
  const Expression *left;
  const Expression *right;
};

/// `and` or `or`.
struct Logical {
  bool isAnd;
  const Expression *left;
  const Expression *right;
};

/// `a < b <= c`: one operand more than operators.
struct Comparison {
  std::vector<BinaryOperator> operators;
  Expressions operands;
};

struct Conditional {
  const Expression *condition;
  const Expression *whenTrue;
  const Expression *whenFalse;
};

struct Lambda {
  const Function *function;
};

/// `*value`, in a call, a sequence or an assignment's target.
struct Starred {
  const Expression *value;
};

struct Call {
  /// `name=value`, or `**value` where the name is empty.
  struct Keyword {
    llvm::StringRef name;
    const Expression *value;
  };
  const Expression *callee;
  Expressions positional;
  std::vector<Keyword> keywords;
};

struct Attribute {
  const Expression *object;
  llvm::StringRef name;
};

struct Subscript {
  const Expression *object;
  const Expression *index;
};

/// Each part may be null.
struct Slice {
  const Expression *start;
  const Expression *stop;
  const Expression *step;
};

struct Sequence {
  bool isList;
  Expressions elements;
};

struct Dictionary {
  /// `key: value`, or `**value` where the key is null.
  struct Entry {
    const Expression *key;
    const Expression *value;
  };
  std::vector<Entry> entries;
};

/// Makes a dict where it has a key, and else a list. A generator expression is such a list.
struct Comprehension {
  struct Clause {
    const Expression *target;
    const Expression *iterable;
    Expressions conditions;
  };
  const Expression *key = nullptr;
  const Expression *element = nullptr;
  std::vector<Clause> clauses;
  Variables variables;
};

struct Expression {
  /// Where a mistake in it is shown: at its operator, its attribute's name, or else its start.
  llvm::SMLoc location;
  std::variant<Literal, FormattedString, Name, Unary, Binary, Logical, Comparison, Conditional,
               Lambda, Starred, Call, Attribute, Subscript, Slice, Sequence, Dictionary,
               Comprehension>
      node;

  template <typename Node>
  const Node *as() const {
    return std::get_if<Node>(&node);
  }
};

struct Evaluate {
  const Expression *value;
};

/// `a = b = value`.
struct Assign {
  Expressions targets;
  const Expression *value;
};

struct AugmentedAssign {
  BinaryOperator op;
  const Expression *target;
  const Expression *value;
};

struct If {
  struct Branch {
    const Expression *condition;
    Block body;
  };
  std::vector<Branch> branches;
  Block otherwise;
};

struct For {
  const Expression *target;
  const Expression *iterable;
  Block body;
  Block otherwise;
};

struct While {
  const Expression *condition;
  Block body;
  Block otherwise;
};

struct Define {
  const Function *function;
};

struct Return {
  /// May be null.
  const Expression *value;
};

struct Break {};
struct Continue {};
struct Pass {};

struct Assert {
  const Expression *condition;
  /// May be null.
  const Expression *message;
};

struct Raise {
  const Expression *value;
};

/// `import file as alias`.
struct Import {
  llvm::StringRef file;
  llvm::StringRef alias;
};

/// `from file import name as alias, ...`; no names stand for `*`.
struct ImportFrom {
  struct Item {
    llvm::StringRef name;
    llvm::StringRef alias;
  };
  llvm::StringRef file;
  std::vector<Item> items;
};

struct Statement {
  llvm::SMLoc location;
  std::variant<Evaluate, Assign, AugmentedAssign, If, For, While, Define, Return, Break, Continue,
               Pass, Assert, Raise, Import, ImportFrom>
      node;

  template <typename Node>
  const Node *as() const {
    return std::get_if<Node>(&node);
  }
};

/// Owns nodes side by side, so that destroying a deep tree needs no recursion.
struct Arena {
  std::deque<Expression> expressions;
  std::deque<Statement> statements;
  std::deque<Function> functions;
};

/// `a` or `a.b.c` where the expression is such a path, and else nothing.
std::string pathOf(const Expression &expression);

} // namespace trainc::frontend::ast
