// PTX as it is written. Every view points into the text of the module.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace trainc::simulator::ptx {

/// PTX that is malformed, or that the simulator does not know.
struct Unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Type {
  enum Kind : uint8_t { Bits, Unsigned, Signed, Predicate, Float, BFloat, E4M3, E5M2 };

  Kind kind = Bits;
  int elementBits = 32;
  /// 2 for a pair such as `f16x2`.
  int count = 1;

  /// From a name such as `u32`.
  static std::optional<Type> parse(std::string_view name);
  int bits() const { return elementBits * count; }
  bool isFloat() const { return kind >= Float; }
  Type element() const { return {kind, elementBits}; }
  bool operator==(const Type &) const = default;
};

constexpr Type b32{Type::Bits, 32};
constexpr Type b64{Type::Bits, 64};
constexpr Type f16{Type::Float, 16};
constexpr Type f32{Type::Float, 32};
constexpr Type f64{Type::Float, 64};
constexpr Type predicate{Type::Predicate, 32};

struct Operand {
  enum Kind : uint8_t {
    Name,
    Integer,
    Single,
    Double,
    /// `[name + number]`.
    Address,
    /// `{a, b}`, `(a, b)` or `a|b`.
    List,
  };

  Kind kind = Name;
  bool negated = false;
  std::string_view name = {};
  /// The bits of a number, or the offset from a name.
  uint64_t number = 0;
  std::vector<Operand> elements = {};
};

/// A register, a parameter or an array in memory.
struct Variable {
  /// Without its dot, as `shared`.
  std::string_view space;
  std::string_view name;
  Type type;
  size_t bytes = 0;
  size_t alignment = 1;
  /// Whether it was declared as `name<N>`.
  bool numbered = false;
  /// An array of shared memory whose size the launch gives.
  bool dynamic = false;
  /// It may be shorter than the array; the rest is zero.
  std::vector<std::byte> initializer;
};

struct Statement {
  enum Kind : uint8_t { Instruction, Label, Declaration, OpenScope, CloseScope };

  Kind kind = Instruction;
  std::string_view text = {};
  /// The label, or the opcode with its modifiers.
  std::string_view name = {};
  std::optional<Operand> guard = std::nullopt;
  std::vector<Operand> operands = {};
  std::vector<Variable> variables = {};
};

struct Function {
  std::string_view name;
  bool isKernel = false;
  std::vector<Variable> results;
  std::vector<Variable> parameters;
  /// From `.maxntid` or `.reqntid`.
  std::optional<int> maxThreads;
  std::optional<int> requiredThreads;
  /// With its braces.
  std::string_view body;
};

struct Module {
  /// 88 for version 8.8.
  int version = 0;
  std::string_view target;
  std::vector<Variable> variables;
  std::map<std::string_view, Function> functions;
};

/// Leaves the functions' bodies unread, as a run calls only some.
Module parseModule(std::string_view text);
std::vector<Statement> parseBody(const Function &function);

} // namespace trainc::simulator::ptx
