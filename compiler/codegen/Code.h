// Builds loops, address arithmetic and vector accesses.
#pragma once

#include "mlir/IR/Builders.h"

namespace trainc::codegen {

class Code;

/// An i64 of the generated code. Arithmetic on it emits ops; division needs it not negative.
class Int {
public:
  Int(Code &code, mlir::Value value) : code(&code), value(value) {}

  operator mlir::Value() const { return value; }
  std::optional<int64_t> known() const;

  /// The right side of an operation: another `Int`, or a number.
  class Other {
  public:
    Other(int64_t number) : number(number) {}
    Other(const Int &other) : value(other.value) {}
    Int in(Code &code) const;

  private:
    mlir::Value value;
    int64_t number = 0;
  };

  Int operator+(Other other) const;
  Int operator-(Other other) const;
  Int operator*(Other other) const;
  Int operator/(Other other) const;
  Int operator%(Other other) const;
  Int ceilDiv(Other other) const { return (*this + other - 1) / other; }
  Int min(Other other) const;
  Int max(Other other) const;
  Int clamp(Other low, Other high) const { return min(high).max(low); }
  mlir::Value isBelow(Other other) const;
  mlir::Value isAbove(Other other) const;
  mlir::Value equals(Other other) const;

private:
  template <typename Op, typename... Attributes>
  mlir::Value apply(Other other, Attributes... attributes) const;

  Code *code;
  mlir::Value value;
};

/// The address of an element. Booleans take a byte each. Narrow floats are loaded and stored as
/// f32.
class Pointer {
public:
  /// The address is a multiple of `alignment` elements.
  Pointer(Code &code, mlir::Value address, mlir::Type element, int64_t alignment = 1)
      : code(&code), address(address), element(element), alignment(alignment) {}

  operator mlir::Value() const { return address; }
  Pointer operator+(Int::Other elements) const { return advance(elements, 1); }
  /// Adds a number of elements that is a multiple of `factor`.
  Pointer advance(Int::Other elements, int64_t factor) const;

  mlir::Type getElement() const { return element; }
  unsigned alignmentInBytes() const;

  /// The memory as it is, as a vector of f32.
  mlir::Value loadWords() const;
  mlir::Value loadScalar() const;
  /// Lanes outside `mask`, if there is one, are not read and give zero.
  mlir::Value load(mlir::Value mask = {}) const;
  mlir::Value gather(mlir::Value offsets, mlir::Value mask) const;
  /// Stores a scalar or a vector.
  void store(mlir::Value value, mlir::Value mask = {}) const;

private:
  mlir::Type storedType() const;
  mlir::Value fromStored(mlir::Value stored) const;

  Code *code;
  mlir::Value address;
  mlir::Type element;
  int64_t alignment;
};

/// What differs among targets is virtual.
class Code : public mlir::ImplicitLocOpBuilder {
public:
  Code(mlir::Location location, int64_t lanes)
      : ImplicitLocOpBuilder(location, location.getContext()), lanes(lanes) {}
  virtual ~Code() = default;

  using Value = mlir::Value;
  using Values = llvm::SmallVector<Value>;

  // In registers the narrow floats are f32, and only memory holds their bits.
  /// The f32 `x` rounded to a value of `element`, as `nn.cast` defines it.
  virtual Value round(Value x, mlir::Type element) = 0;
  /// The bits of `x`, which `element` holds exactly, as an integer of its width.
  virtual Value encode(Value x, mlir::Type element) = 0;
  virtual Value decode(Value bits, mlir::Type element) = 0;
  virtual Value exp(Value x) = 0;

  /// The elements of a vector.
  int64_t getLanes() const { return lanes; }

  Int number(int64_t value);
  /// A scalar, or a vector of equal lanes.
  Value constant(mlir::Type type, double value);
  Value integer(mlir::Type type, int64_t value);
  Value floats(double value) { return constant(vectorOf(getF32Type()), value); }

  mlir::Type pointerType();
  mlir::Type vectorOf(mlir::Type element) const;
  /// `element`, or a vector of it if `model` is one.
  static mlir::Type shapedLike(Value model, mlir::Type element);
  /// Gives a vector as it is.
  Value splat(Value value);
  /// 0, 1, 2, ... as integers of the given type.
  Value laneNumbers(mlir::Type element);
  /// The mask of the lanes below `count`.
  Value firstLanes(Int::Other count);

  // Arithmetic on floats, each op rounded once.
  Value add(Value lhs, Value rhs);
  Value sub(Value lhs, Value rhs);
  Value mul(Value lhs, Value rhs);
  Value div(Value lhs, Value rhs);
  Value fma(Value lhs, Value rhs, Value addend);
  Value isLess(Value lhs, Value rhs);
  Value isEqual(Value lhs, Value rhs);
  Value select(Value condition, Value onTrue, Value onFalse);

  void loop(Int::Other begin, Int::Other end, llvm::function_ref<void(Int)> body);
  /// A loop that carries values from each turn to the next.
  Values fold(Int::Other begin, Int::Other end, mlir::ValueRange initial,
              llvm::function_ref<Values(Int, mlir::ValueRange)> body);
  void when(Value condition, llvm::function_ref<void()> body,
            llvm::function_ref<void()> otherwise = nullptr);

protected:
  int64_t lanes;
};

} // namespace trainc::codegen
