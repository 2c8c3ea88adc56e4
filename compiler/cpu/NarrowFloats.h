// The floats of fewer than 32 bits. In registers they are f32, and only memory holds their bits.
#pragma once

#include "compiler/cpu/Code.h"

namespace trainc::cpu {

/// The f32 `x` rounded to a value of `element`, as `nn.cast` defines it.
mlir::Value emitRounding(Code &code, mlir::Value x, mlir::Type element);

/// The bits of `x`, which `element` holds exactly, as an integer of its width.
mlir::Value emitEncoding(Code &code, mlir::Value x, mlir::Type element);
mlir::Value emitDecoding(Code &code, mlir::Value bits, mlir::Type element);

/// The largest power of two up to |x|.
mlir::Value emitFloorPow2(Code &code, mlir::Value x);

} // namespace trainc::cpu
