// The one table that maps PyTorch's names to nn ops.
#pragma once

#include "frontend/ops/Emitter.h"

#include <map>

namespace trainc::frontend {

/// How a name is used: `name(x)`, `x.name()`, either of those, or `x.name`.
enum class Form : uint8_t { Function, Method, Both, Property };

using OpFunction = Value (*)(Emitter &b, const Arguments &args);

struct Op {
  /// Checks the arguments and builds the result. A method's or property's tensor comes first.
  Value emit(Emitter &b, CallArguments arguments) const;

  Signature signature;
  OpFunction function;
};

class OpTable {
public:
  static const OpTable &get();

  /// `form` is not `Both`. Gives null for an unknown name.
  const Op *find(Form form, llvm::StringRef name) const;
  std::vector<llvm::StringRef> names(Form form) const;

  /// Why a name that PyTorch has is not supported, or nothing.
  static std::optional<std::string> refusal(llvm::StringRef name);

  /// `signature` is a literal, as `Signature::parse` reads it.
  void add(Form form, llvm::StringRef signature, OpFunction function);

private:
  OpTable();

  std::map<std::pair<Form, llvm::StringRef>, Op> ops;
};

// The families of ops, a file each.
void addActivations(OpTable &table);
void addArithmetic(OpTable &table);
void addAttention(OpTable &table);
void addConversions(OpTable &table);
void addConvolution(OpTable &table);
void addCreation(OpTable &table);
void addEinsum(OpTable &table);
void addIndexing(OpTable &table);
void addJoins(OpTable &table);
void addLayers(OpTable &table);
void addLosses(OpTable &table);
void addMath(OpTable &table);
void addOrdering(OpTable &table);
void addPooling(OpTable &table);
void addProducts(OpTable &table);
void addReductions(OpTable &table);
void addSubscript(OpTable &table);
void addViews(OpTable &table);

} // namespace trainc::frontend
