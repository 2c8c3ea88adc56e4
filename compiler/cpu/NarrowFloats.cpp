// LLVM has no lowering for the 8-bit floats, and calls a library for each lane of a bf16, so these
// work on the bits. The 8-bit floats go by way of f16, which the processor converts.
#include "compiler/cpu/NarrowFloats.h"

#include "dialects/nn/Ops.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace trainc::cpu {

/// An E4M3's exponent and fraction, placed in an f16, are this much too small.
static constexpr double e4m3InF16 = 256;

template <typename Op>
static Value convert(Code &code, Value x, Type element) {
  return Op::create(code, Code::shapedLike(x, element), x);
}

template <typename Op>
static Value with(Code &code, Value bits, int64_t number) {
  return Op::create(code, bits, code.integer(bits.getType(), number));
}

static Value isNan(Code &code, Value x) {
  return arith::CmpFOp::create(code, arith::CmpFPredicate::UNO, x, x);
}

static Value bitsOf(Code &code, Value x) {
  return convert<arith::BitcastOp>(code, x, code.getI32Type());
}

static Value floatOf(Code &code, Value bits) {
  return convert<arith::BitcastOp>(code, bits, code.getF32Type());
}

// These two use LLVM's own ops: MLIR would fold a truncation and an extension away.
static Value halfBitsOf(Code &code, Value x) {
  Value half = convert<LLVM::FPTruncOp>(code, x, code.getF16Type());
  return convert<LLVM::BitcastOp>(code, half, code.getI16Type());
}

static Value floatOfHalf(Code &code, Value bits) {
  Value half = convert<LLVM::BitcastOp>(code, bits, code.getF16Type());
  return convert<LLVM::FPExtOp>(code, half, code.getF32Type());
}

static Value roundToBf16(Code &code, Value x) {
  Value bits = bitsOf(code, x);
  Value isOdd = with<arith::AndIOp>(code, with<arith::ShRUIOp>(code, bits, 16), 1);
  Value raised = arith::AddIOp::create(code, with<arith::AddIOp>(code, bits, 0x7fff), isOdd);
  Value rounded = floatOf(code, with<arith::AndIOp>(code, raised, -0x10000));
  return code.select(isNan(code, x), code.constant(x.getType(), NAN), rounded);
}

static Value roundToFp8(Code &code, Value x, Type element) {
  auto number = [&](double value) { return code.constant(x.getType(), value); };
  Value largest = number(nn::largestFinite(element));
  Value magnitude = math::AbsFOp::create(code, x);
  magnitude = code.select(code.isLess(largest, magnitude), largest, magnitude);

  // In a sum with `shifter`, an f32's last place is the last place of the 8-bit float.
  Value binade = emitFloorPow2(code, magnitude);
  Value least = number(nn::leastNormal(element));
  binade = code.select(code.isLess(least, binade), binade, least);
  Value shifter = code.mul(binade, number(nn::epsilonOf(element) * (1 << 23)));
  return math::CopySignOp::create(code, code.sub(code.add(magnitude, shifter), shifter), x);
}

Value emitRounding(Code &code, Value x, Type element) {
  if (element.isF32())
    return x;
  if (element.isBF16())
    return roundToBf16(code, x);
  return element.isF16() ? floatOfHalf(code, halfBitsOf(code, x)) : roundToFp8(code, x, element);
}

Value emitEncoding(Code &code, Value x, Type element) {
  if (element.isBF16())
    return convert<arith::TruncIOp>(code, with<arith::ShRUIOp>(code, bitsOf(code, x), 16),
                                    code.getI16Type());
  if (element.isF16())
    return halfBitsOf(code, x);

  Value bits;
  if (isa<Float8E5M2Type>(element)) {
    bits = with<arith::ShRUIOp>(code, halfBitsOf(code, x), 8);
  } else {
    Value half = halfBitsOf(code, code.mul(x, code.constant(x.getType(), 1 / e4m3InF16)));
    Value sign = with<arith::AndIOp>(code, with<arith::ShRUIOp>(code, half, 8), 0x80);
    bits = arith::OrIOp::create(code, sign, with<arith::ShRUIOp>(code, half, 7));
  }
  bits = code.select(isNan(code, x), code.integer(bits.getType(), 0x7f), bits);
  return convert<arith::TruncIOp>(code, bits, code.getI8Type());
}

Value emitDecoding(Code &code, Value bits, Type element) {
  if (element.isBF16()) {
    Value wide = convert<arith::ExtUIOp>(code, bits, code.getI32Type());
    return floatOf(code, with<arith::ShLIOp>(code, wide, 16));
  }
  if (element.isF16())
    return floatOfHalf(code, bits);

  Value wide = convert<arith::ExtSIOp>(code, bits, code.getI16Type());
  if (isa<Float8E5M2Type>(element))
    return floatOfHalf(code, with<arith::ShLIOp>(code, wide, 8));
  // The sign lands in both top bits. Adding one last place to the magnitude carries into the lower
  // of them for a NaN alone, so the two differ there only then, and the f16 is a NaN as well.
  Value shifted = with<arith::ShLIOp>(code, wide, 7);
  Value carry = with<arith::AndIOp>(code, with<arith::AddIOp>(code, shifted, 0x80), 0x4000);
  Value x = floatOfHalf(code, arith::XOrIOp::create(code, shifted, carry));
  return code.mul(x, code.constant(x.getType(), e4m3InF16));
}

} // namespace trainc::cpu
