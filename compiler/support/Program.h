// A module's entry points and state.
#pragma once

#include "dialects/nn/Builder.h"
#include "runtime/program/Names.h"

#include "mlir/IR/BuiltinOps.h"

namespace trainc {

namespace control = runtime::control;
namespace entry = runtime::entry;

/// On a module whose loss cannot be cut by examples.
inline constexpr llvm::StringLiteral wholeBatchesAttrName = "nn.whole_batches";

// The kinds of state of the role `optimizer`.
inline constexpr llvm::StringLiteral firstMomentKind = "exp_avg";
inline constexpr llvm::StringLiteral secondMomentKind = "exp_avg_sq";
/// Of the role `scale`: what the values of the declaration `label` are multiplied by.
inline constexpr llvm::StringLiteral storedScaleKind = "stored_scale";
/// Of the role `amax`: those of earlier steps.
inline constexpr llvm::StringLiteral amaxHistoryKind = "amax_history";

/// The name of the entry point that `function` is, or nothing.
llvm::StringRef entryName(mlir::func::FuncOp function);

llvm::SmallVector<mlir::func::FuncOp> entriesOf(mlir::ModuleOp module);

/// Erases the ops of `function` that nothing depends on.
void eraseDeadOps(mlir::func::FuncOp function);

/// Declares state and entry points. Their symbols hold a `$`, so no parameter can share one.
class Program {
public:
  explicit Program(mlir::ModuleOp module) : module(module), symbols(module) {}

  /// An entry point that does nothing yet.
  mlir::func::FuncOp addEntry(llvm::StringRef name, mlir::Location location);
  mlir::func::FuncOp findEntry(llvm::StringRef name);

  template <typename Op>
  Op lookup(llvm::StringRef symbol) const {
    return symbols.lookup<Op>(symbol);
  }
  mlir::Operation *lookup(llvm::StringRef symbol) const { return symbols.lookup(symbol); }

  /// The state `@kind$label`, declared on first use. `kind` defaults to the name of the role.
  nn::StateOp state(nn::Role role, llvm::StringRef label, mlir::Type type,
                    llvm::StringRef kind = {});

  mlir::Value readControl(nn::TensorBuilder &b, llvm::StringRef name, mlir::Type element);
  void writeControl(nn::TensorBuilder &b, llvm::StringRef name, mlir::Value value);

  /// Whether this is the first micro-batch of its global batch, in the given shape.
  mlir::Value isFirstMicroBatch(nn::TensorBuilder &b, llvm::ArrayRef<int64_t> shape);
  /// Whether the micro-batch has examples, and does not just fill up the last round.
  mlir::Value hasRows(nn::TensorBuilder &b, llvm::ArrayRef<int64_t> shape);
  /// What the earlier rounds of this global batch have summed into `state`.
  mlir::Value readRunningSum(nn::TensorBuilder &b, nn::StateOp state);

private:
  mlir::ModuleOp module;
  mlir::SymbolTable symbols;
};

/// A builder at the end of `function`.
nn::TensorBuilder appendTo(mlir::func::FuncOp function);

template <typename Declaration>
mlir::Value read(nn::TensorBuilder &b, Declaration declaration) {
  return nn::ReadOp::create(b, declaration.getType(), declaration.getSymName());
}

template <typename Declaration>
void write(nn::TensorBuilder &b, Declaration declaration, mlir::Value value) {
  nn::WriteOp::create(b, declaration.getSymName(), value);
}

} // namespace trainc
