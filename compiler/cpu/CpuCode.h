// Code for x86-64.
#pragma once

#include "compiler/codegen/Arithmetic.h"

namespace trainc::cpu {

using namespace codegen;

/// The elements of a vector. It is the same on every architecture, and so is the order of sums.
inline constexpr int64_t lanes = 16;

inline int64_t vectorsIn(int64_t elements) { return llvm::divideCeilSigned(elements, lanes); }

class CpuCode final : public Code {
public:
  explicit CpuCode(mlir::Location location) : Code(location, cpu::lanes) {}

  Value round(Value x, mlir::Type element) override;
  Value encode(Value x, mlir::Type element) override;
  Value decode(Value bits, mlir::Type element) override;
  Value exp(Value x) override;
};

/// Within about an ulp. Results below 2^-125 are zero.
mlir::Value emitExp(Code &code, mlir::Value x);

} // namespace trainc::cpu
