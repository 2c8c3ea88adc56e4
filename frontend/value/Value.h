// The values of a model while it is evaluated. They are also the arguments of PyTorch's functions.
#pragma once

#include "mlir/IR/Value.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Allocator.h"

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace trainc::frontend {

using Tensor = mlir::Value;

struct None {
  bool operator==(const None &) const = default;
};

struct Ellipsis {
  bool operator==(const Ellipsis &) const = default;
};

/// What `x.device` gives. There is one, since the options place a model.
struct Device {
  bool operator==(const Device &) const = default;
};

/// PyTorch's element types. Tensors have the first four, which are in the order of promotion.
enum class DType : uint8_t { Bool, I32, I64, F32, BF16, F16, F64, I8, I16, U8 };

/// A value with an identity. It lives as long as its heap.
struct Object {
  virtual ~Object() = default;
  /// For messages, as in "a list".
  virtual std::string describe() const = 0;
};

class Value {
public:
  Value() = default;
  Value(None) {}
  Value(Ellipsis ellipsis) : data(ellipsis) {}
  Value(Device device) : data(device) {}
  Value(std::same_as<bool> auto truth) : data(truth) {}
  Value(int number) : data(int64_t{number}) {}
  Value(int64_t number) : data(number) {}
  Value(double number) : data(number) {}
  /// The text must live as long as the heap.
  Value(llvm::StringRef text) : data(text) {}
  Value(DType type) : data(type) {}
  Value(Tensor tensor) : data(tensor) {}
  Value(Object *object) : data(object) {}

  /// The value as a `T`, which may be a kind of object, or null.
  template <typename T>
  auto *as() const {
    if constexpr (std::is_base_of_v<Object, T>) {
      Object *const *object = std::get_if<Object *>(&data);
      return object ? dynamic_cast<T *>(*object) : nullptr;
    } else {
      return std::get_if<T>(&data);
    }
  }

  template <typename T>
  bool is() const {
    return as<T>() != nullptr;
  }

  /// As in Python, a bool is an integer and an integer is a number.
  std::optional<int64_t> asInteger() const;
  std::optional<double> asNumber() const;

  /// What `x.dtype` gives: `type`, but standing for whatever autocast makes of `x`.
  static Value dtypeOfTensor(DType type) {
    Value value(type);
    value.followsTensor = true;
    return value;
  }
  /// Whether this is float32 by name.
  bool namesF32() const { return isSameAs(DType::F32) && !followsTensor; }

  /// Python's `is`.
  bool isSameAs(const Value &other) const { return data == other.data; }

private:
  std::variant<None, Ellipsis, Device, bool, int64_t, double, llvm::StringRef, DType, Tensor,
               Object *>
      data;
  bool followsTensor = false;
};

using Values = std::vector<Value>;

/// A list or a tuple.
struct Sequence : Object {
  Sequence(bool isList, Values items) : isList(isList), items(std::move(items)) {}
  std::string describe() const override;

  bool isList;
  Values items;
  /// The names of a named tuple's items.
  std::vector<llvm::StringRef> fields;
};

struct Slice : Object {
  Slice(Value start, Value stop, Value step) : start(start), stop(stop), step(step) {}
  std::string describe() const override { return "a slice"; }

  struct Positions {
    int64_t start, count, step;
  };
  /// The positions that it selects among `length`, by Python's rules.
  Positions resolve(int64_t length) const;

  Value start, stop, step;
};

/// Owns the objects of one evaluation, and bounds its time and memory.
class Heap {
public:
  template <typename T, typename... Args>
  T *make(Args &&...args) {
    constexpr size_t bytesPerStep = sizeof(Value);
    spend(llvm::divideCeil(sizeof(T), bytesPerStep));
    objects.push_back(std::make_unique<T>(std::forward<Args>(args)...));
    return static_cast<T *>(objects.back().get());
  }

  Value string(llvm::StringRef text);
  Sequence *sequence(bool isList, Values items);
  Value list(Values items) { return sequence(true, std::move(items)); }
  Value tuple(Values items) { return sequence(false, std::move(items)); }
  Value namedTuple(llvm::ArrayRef<llvm::StringRef> fields, Values items);

  /// Counts work: a step is one expression evaluated, or one item or character handled. Call it
  /// before the work is done.
  void spend(uint64_t steps);

private:
  std::vector<std::unique_ptr<Object>> objects;
  llvm::BumpPtrAllocator characters;
  uint64_t spent = 0;
};

llvm::StringRef nameOf(DType type);

/// As in "[8, 37]".
std::string formatShape(llvm::ArrayRef<int64_t> shape);

/// Python's shortest form that reads back the same.
std::string formatFloat(double number);

/// A few words for a message, as in "the string 'tanh'" or "a tensor of shape [8, 37]".
std::string describe(const Value &value);

} // namespace trainc::frontend
