// The kinds of object that only the evaluator knows.
#pragma once

#include "frontend/ops/Table.h"
#include "frontend/syntax/Ast.h"

#include "llvm/ADT/MapVector.h"

#include <map>

namespace trainc::frontend {

class Interpreter;
struct Instance;
struct SourceFile;

/// The variables of one call, comprehension or file.
struct Scope : Object {
  Scope(const SourceFile &file, Scope *parent, const ast::Variables *declared)
      : file(file), parent(parent), declared(declared) {}
  std::string describe() const override { return "a namespace"; }

  const Value *findOwn(llvm::StringRef name) const {
    auto found = values.find(name);
    return found == values.end() ? nullptr : &found->second;
  }

  const SourceFile &file;
  Scope *parent;
  /// Null for a file, whose names are not known beforehand.
  const ast::Variables *declared;
  std::map<llvm::StringRef, Value> values;
  /// Set where this is the body of a module.
  Instance *instance = nullptr;
};

/// A `def` or `lambda`, or a `module` block, whose call makes an instance.
struct Function : Object {
  Function(const ast::Function &syntax, Scope &closure) : syntax(syntax), closure(closure) {}
  std::string describe() const override {
    bool isPlain = syntax.kind == ast::Function::Kind::Plain;
    return (isPlain ? "the function '" : "the module type '") + syntax.name.str() + "'";
  }

  const ast::Function &syntax;
  Scope &closure;
  Signature signature;
  /// `__name__`, which a program may set. It is the class name of a module type's instances.
  llvm::StringRef name = syntax.name;
};

struct Instance : Object {
  Instance(const Function &type, Scope &body, llvm::SMLoc location)
      : type(type), body(body), location(location) {}
  std::string describe() const override { return "a '" + type.syntax.name.str() + "' module"; }

  const Function &type;
  Scope &body;
  /// The user's line that made it.
  llvm::SMLoc location;
  /// What it was given, which is not its own.
  Values arguments;
  /// Its first member path, once the model is complete.
  std::string path;
};

struct Builtin {
  using Implementation = Value (*)(Interpreter &interpreter, const Arguments &args);
  Signature signature;
  Implementation implementation;
};

/// A function or a method that is written in C++. A name such as `max` has two meanings: the op
/// for a tensor, and the builtin for anything else.
struct NativeFunction : Object {
  NativeFunction(const Builtin *builtin, const Op *op, std::optional<Value> self = std::nullopt)
      : builtin(builtin), op(op), self(self) {}
  llvm::StringRef name() const { return builtin ? builtin->signature.name : op->signature.name; }
  std::string describe() const override {
    return self ? "the method '" + name().str() + "', which is not called"
                : "the function '" + name().str() + "'";
  }

  const Builtin *builtin;
  const Op *op;
  std::optional<Value> self;
};

struct Range : Object {
  Range(int64_t start, int64_t count, int64_t step) : start(start), count(count), step(step) {}
  std::string describe() const override { return "a range"; }
  int64_t at(int64_t index) const { return checkedAdd(start, checkedMul(index, step)); }

  int64_t start, count, step;
};

struct Dictionary : Object {
  std::string describe() const override { return "a dict"; }

  /// Null for an absent key.
  const Value *find(Heap &heap, const Value &key) const;
  void set(Heap &heap, const Value &key, const Value &value);

  /// In the order of insertion.
  std::vector<std::pair<Value, Value>> entries;

private:
  std::map<std::string, size_t> positions;
};

/// What `normal`, `uniform` and `constant` give.
struct Initializer : Object {
  Initializer(nn::Distribution distribution, llvm::ArrayRef<double> arguments)
      : distribution(distribution), arguments(arguments) {}
  std::string describe() const override { return "an initialiser"; }

  nn::Distribution distribution;
  llvm::SmallVector<double, 2> arguments;
};

/// What `f32[batch, 3]` gives.
struct InputType : Object {
  InputType(DType type, Shape shape) : type(type), shape(std::move(shape)) {}
  std::string describe() const override {
    return "the type " + nameOf(type).str() + formatShape(shape);
  }

  DType type;
  Shape shape;
};

} // namespace trainc::frontend
