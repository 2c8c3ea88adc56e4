// The program of a torch.export archive, as one flat list of nodes.
#pragma once

#include "frontend/ops/Emitter.h"

#include "llvm/ADT/StringMap.h"

#include <map>

namespace trainc::frontend::pt2 {

/// An argument or a result: the name of a value, a list, or a constant.
struct Argument {
  std::string name = {};
  std::optional<std::vector<Argument>> items = std::nullopt;
  std::variant<Value, std::string> constant = {};
  /// For one that has no counterpart here, what it is.
  std::string unsupported = {};
};

struct Node {
  /// The target as the archive has it, without `torch.ops.`, as in `aten.add_.Tensor`.
  std::string target;
  /// For an ATen operator: its name, without the underscore of one that works in place.
  std::string op, overload;
  bool isInPlace = false;
  /// By their names in the operator's schema, but with `input` for `self`.
  std::vector<std::pair<std::string, Argument>> arguments;
  std::vector<Argument> results;
  /// The path of the innermost module.
  std::string module;

  /// Null where the argument is left at its default.
  const Argument *find(llvm::StringRef name) const;
  /// The name of the first result, or nothing.
  llvm::StringRef name() const;
};

struct Size {
  /// For a dynamic size, that of the example.
  int64_t value = 0;
  /// Empty unless it is dynamic.
  std::string symbol;
};

struct TensorType {
  /// Nothing for complex and packed types.
  std::optional<DType> dtype;
  llvm::SmallVector<Size, 4> sizes;
  bool isContiguous = true;
};

struct Input {
  enum class Kind : uint8_t { Data, Parameter, Buffer, Constant };

  Kind kind = Kind::Data;
  /// The name of its value, and that of the tensor in the archive or in a data file.
  std::string name, path;
};

struct ExportedProgram {
  /// Throws `Error`.
  static ExportedProgram parse(llvm::StringRef json);

  const TensorType &typeOf(llvm::StringRef value) const;

  std::string className;
  std::vector<Input> inputs;
  std::vector<Node> nodes;
  /// The tensors that `forward` returns.
  std::vector<std::string> outputs;
  /// For each buffer or parameter that a functional program changes, its new value.
  std::map<std::string, std::string> mutations;
  llvm::StringMap<TensorType> types;
  /// The class of each module that runs, by path.
  std::map<std::string, std::string> modules;
};

} // namespace trainc::frontend::pt2
