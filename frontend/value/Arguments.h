// Matches the arguments of a call to a function's parameters, by Python's rules.
#pragma once

#include "frontend/value/Value.h"

#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/Twine.h"

namespace trainc::frontend {

/// Arguments as the caller gave them.
struct CallArguments {
  Values positional;
  std::vector<std::pair<llvm::StringRef, Value>> keywords;
};

struct Signature {
  struct Parameter {
    llvm::StringRef name;
    std::optional<Value> defaultValue;
    bool keywordOnly = false;
    /// Whether it takes the remaining positional arguments, as a tuple.
    bool variadic = false;
  };

  /// Reads text such as `sum(input, dim=None, *, dtype=None)`, which must outlive the result. Names
  /// joined by `|` give a signature each.
  static std::vector<Signature> parse(llvm::StringRef text);

  std::optional<size_t> find(llvm::StringRef parameter) const;

  llvm::StringRef name;
  std::vector<Parameter> parameters;
  bool takesOtherKeywords = false;
};

/// A value for each parameter. An accessor fails, naming the parameter, on another kind of value.
class Arguments {
public:
  Arguments(Heap &heap, const Signature &signature, const CallArguments &given);

  llvm::StringRef function() const { return signature.name; }
  const Value &operator[](llvm::StringRef name) const;
  /// Whether the function has such a parameter. Several functions may share one implementation.
  bool takes(llvm::StringRef name) const { return signature.find(name).has_value(); }
  /// Whether it has, and the value is not None.
  bool has(llvm::StringRef name) const;

  bool flag(llvm::StringRef name) const;
  int64_t integer(llvm::StringRef name) const;
  double number(llvm::StringRef name) const;
  llvm::StringRef string(llvm::StringRef name) const;
  /// A string that is one of `options`.
  llvm::StringRef choice(llvm::StringRef name, llvm::ArrayRef<llvm::StringRef> options) const;
  Tensor tensor(llvm::StringRef name) const;
  /// A tensor or a number.
  Value operand(llvm::StringRef name) const;
  /// One item or a sequence of them. A variadic parameter may be given either way too.
  llvm::ArrayRef<Value> items(llvm::StringRef name) const;
  llvm::SmallVector<int64_t> integers(llvm::StringRef name) const;
  llvm::SmallVector<Tensor> tensors(llvm::StringRef name) const;

  [[noreturn]] void reject(llvm::StringRef name, const llvm::Twine &expected) const;

  /// The keywords that match no parameter, where the signature takes such.
  std::vector<std::pair<llvm::StringRef, Value>> otherKeywords;

private:
  using Slots = std::vector<std::optional<Value>>;
  void bindPositional(llvm::ArrayRef<Value> given, Slots &slots) const;
  void bindKeyword(llvm::StringRef name, const Value &value, Slots &slots);

  Heap &heap;
  const Signature &signature;
  Values values;
};

} // namespace trainc::frontend
