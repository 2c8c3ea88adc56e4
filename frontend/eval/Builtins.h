// The functions and methods that work on values other than tensors.
#pragma once

#include "frontend/eval/Objects.h"

namespace trainc::frontend {

/// What a method is called on; `None` for a function.
enum class Receiver : uint8_t { None, List, Tuple, Dictionary, String, Module };

class BuiltinTable {
public:
  static const BuiltinTable &get();

  /// Null for an unknown name.
  const Builtin *find(Receiver receiver, llvm::StringRef name) const;
  std::vector<llvm::StringRef> names(Receiver receiver) const;

  /// `signature` is a literal, as `Signature::parse` reads it.
  void add(Receiver receiver, llvm::StringRef signature, Builtin::Implementation implementation);
  void add(llvm::StringRef signature, Builtin::Implementation implementation) {
    add(Receiver::None, signature, implementation);
  }

private:
  BuiltinTable();

  std::map<Receiver, std::map<llvm::StringRef, Builtin>> builtins;
};

/// Adds the argument `entries`, a dict or pairs, and the other keywords.
void updateDictionary(Interpreter &in, Dictionary &dictionary, const Arguments &args);

// A file each.
void addGeneralBuiltins(BuiltinTable &table);
void addNumberBuiltins(BuiltinTable &table);
void addContainerMethods(BuiltinTable &table);
void addModuleBuiltins(BuiltinTable &table);

} // namespace trainc::frontend
