// The pointwise ops, on scalars or vectors.
#pragma once

#include "compiler/cpu/Code.h"
#include "dialects/nn/Ops.h"

namespace trainc::cpu {

/// `operands` are all scalars or all vectors. `op` has no decomposition.
mlir::Value emitPointwise(Code &code, mlir::Operation *op, mlir::ValueRange operands);

/// Within about an ulp. Results below 2^-125 are zero.
mlir::Value emitExp(Code &code, mlir::Value x);

/// What a reduction starts from.
mlir::Value emitIdentity(Code &code, nn::Reduction kind, mlir::Type type);
mlir::Value emitCombine(Code &code, nn::Reduction kind, mlir::Value lhs, mlir::Value rhs);
/// Combines the lanes pairwise, half with half.
mlir::Value emitLaneReduction(Code &code, nn::Reduction kind, mlir::Value vector);

} // namespace trainc::cpu
