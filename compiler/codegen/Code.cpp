#include "compiler/codegen/Code.h"

#include "dialects/nn/Ops.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace trainc::codegen {

std::optional<int64_t> Int::known() const { return getConstantIntValue(value); }

Int Int::Other::in(Code &code) const { return value ? Int(code, value) : code.number(number); }

template <typename Op, typename... Attributes>
Value Int::apply(Other other, Attributes... attributes) const {
  return code->createOrFold<Op>(attributes..., value, Value(other.in(*code)));
}

Int Int::operator+(Other other) const { return {*code, apply<arith::AddIOp>(other)}; }
Int Int::operator-(Other other) const { return {*code, apply<arith::SubIOp>(other)}; }
Int Int::operator*(Other other) const { return {*code, apply<arith::MulIOp>(other)}; }
Int Int::operator/(Other other) const { return {*code, apply<arith::DivUIOp>(other)}; }
Int Int::operator%(Other other) const { return {*code, apply<arith::RemUIOp>(other)}; }
Int Int::min(Other other) const { return {*code, apply<arith::MinSIOp>(other)}; }
Int Int::max(Other other) const { return {*code, apply<arith::MaxSIOp>(other)}; }
Value Int::isBelow(Other other) const {
  return apply<arith::CmpIOp>(other, arith::CmpIPredicate::slt);
}
Value Int::isAbove(Other other) const {
  return apply<arith::CmpIOp>(other, arith::CmpIPredicate::sgt);
}
Value Int::equals(Other other) const {
  return apply<arith::CmpIOp>(other, arith::CmpIPredicate::eq);
}

Type Pointer::storedType() const {
  return element.isF32() ? element : code->getIntegerType(8 * nn::elementBytes(element));
}

unsigned Pointer::alignmentInBytes() const { return alignment * nn::elementBytes(element); }

Value Pointer::fromStored(Value stored) const {
  if (nn::isNarrow(element))
    return code->decode(stored, element);
  if (!element.isInteger(1))
    return stored;
  return arith::CmpIOp::create(*code, arith::CmpIPredicate::ne, stored,
                               code->integer(stored.getType(), 0));
}

Pointer Pointer::advance(Int::Other elements, int64_t factor) const {
  Int offset = elements.in(*code);
  if (offset.known() == 0)
    return *this;
  Value moved =
      LLVM::GEPOp::create(*code, address.getType(), storedType(), address, ValueRange{offset});
  return {*code, moved, element, std::gcd(alignment, offset.known().value_or(factor))};
}

Value Pointer::loadWords() const {
  return LLVM::LoadOp::create(*code, code->vectorOf(code->getF32Type()), address,
                              alignmentInBytes());
}

Value Pointer::loadScalar() const {
  return fromStored(LLVM::LoadOp::create(*code, storedType(), address, nn::elementBytes(element)));
}

Value Pointer::load(Value mask) const {
  Type type = code->vectorOf(storedType());
  if (!mask)
    return fromStored(LLVM::LoadOp::create(*code, type, address, alignmentInBytes()));
  return fromStored(LLVM::MaskedLoadOp::create(*code, type, address, mask, code->constant(type, 0),
                                               alignmentInBytes()));
}

Value Pointer::gather(Value offsets, Value mask) const {
  Type type = code->vectorOf(storedType());
  Value addresses = LLVM::GEPOp::create(*code, code->vectorOf(address.getType()), storedType(),
                                        address, ValueRange{offsets});
  return fromStored(LLVM::masked_gather::create(
      *code, type, addresses, mask ? mask : code->firstLanes(code->getLanes()),
      code->constant(type, 0), nn::elementBytes(element)));
}

void Pointer::store(Value value, Value mask) const {
  if (nn::isNarrow(element))
    value = code->encode(value, element);
  if (element.isInteger(1))
    value = arith::ExtUIOp::create(*code, Code::shapedLike(value, storedType()), value);
  if (mask)
    LLVM::MaskedStoreOp::create(*code, value, address, mask, alignmentInBytes());
  else
    LLVM::StoreOp::create(*code, value, address, alignmentInBytes());
}

Int Code::number(int64_t value) { return {*this, integer(getI64Type(), value)}; }

static Value makeConstant(Code &code, Type type, TypedAttr element) {
  if (auto vector = dyn_cast<VectorType>(type))
    element = DenseElementsAttr::get(vector, element);
  return arith::ConstantOp::create(code, element);
}

Value Code::constant(Type type, double value) {
  Type element = getElementTypeOrSelf(type);
  if (!element.isFloat())
    return integer(type, static_cast<int64_t>(value));
  return makeConstant(*this, type, getFloatAttr(element, value));
}

Value Code::integer(Type type, int64_t value) {
  return makeConstant(*this, type, getIntegerAttr(getElementTypeOrSelf(type), value));
}

Type Code::pointerType() { return LLVM::LLVMPointerType::get(getContext()); }

Type Code::vectorOf(Type element) const { return VectorType::get(lanes, element); }

Type Code::shapedLike(Value model, Type element) {
  auto vector = dyn_cast<VectorType>(model.getType());
  return vector ? vector.clone(element) : element;
}

Value Code::splat(Value value) {
  if (isa<VectorType>(value.getType()))
    return value;
  return createOrFold<vector::BroadcastOp>(vectorOf(value.getType()), value);
}

Value Code::laneNumbers(Type element) {
  auto numbers = llvm::map_to_vector(
      llvm::seq(lanes), [&](int64_t lane) -> Attribute { return getIntegerAttr(element, lane); });
  return arith::ConstantOp::create(
      *this, DenseElementsAttr::get(cast<VectorType>(vectorOf(element)), numbers));
}

Value Code::firstLanes(Int::Other count) {
  Value limit = createOrFold<arith::TruncIOp>(getI32Type(), count.in(*this).clamp(0, lanes));
  return createOrFold<arith::CmpIOp>(arith::CmpIPredicate::slt, laneNumbers(getI32Type()),
                                     splat(limit));
}

Value Code::add(Value lhs, Value rhs) { return arith::AddFOp::create(*this, lhs, rhs); }
Value Code::sub(Value lhs, Value rhs) { return arith::SubFOp::create(*this, lhs, rhs); }
Value Code::mul(Value lhs, Value rhs) { return arith::MulFOp::create(*this, lhs, rhs); }
Value Code::div(Value lhs, Value rhs) { return arith::DivFOp::create(*this, lhs, rhs); }

Value Code::fma(Value lhs, Value rhs, Value addend) {
  return math::FmaOp::create(*this, lhs, rhs, addend);
}

Value Code::isLess(Value lhs, Value rhs) {
  return arith::CmpFOp::create(*this, arith::CmpFPredicate::OLT, lhs, rhs);
}

Value Code::isEqual(Value lhs, Value rhs) {
  return arith::CmpFOp::create(*this, arith::CmpFPredicate::OEQ, lhs, rhs);
}

Value Code::select(Value condition, Value onTrue, Value onFalse) {
  return createOrFold<arith::SelectOp>(condition, onTrue, onFalse);
}

void Code::loop(Int::Other begin, Int::Other end, function_ref<void(Int)> body) {
  fold(begin, end, {}, [&](Int position, ValueRange) {
    body(position);
    return Values();
  });
}

Code::Values Code::fold(Int::Other begin, Int::Other end, ValueRange initial,
                        function_ref<Values(Int, ValueRange)> body) {
  Int first = begin.in(*this);
  Int limit = end.in(*this);
  std::optional<int64_t> turns = (limit - first).known();
  if (turns && *turns <= 1)
    return *turns == 1 ? body(first, initial) : Values(initial);

  auto loop = scf::ForOp::create(*this, first, limit, number(1), initial,
                                 [](OpBuilder &, Location, Value, ValueRange) {});
  InsertionGuard guard(*this);
  setInsertionPointToStart(loop.getBody());
  scf::YieldOp::create(*this, body(Int(*this, loop.getInductionVar()), loop.getRegionIterArgs()));
  return loop.getResults();
}

void Code::when(Value condition, function_ref<void()> body, function_ref<void()> otherwise) {
  if (std::optional<int64_t> known = getConstantIntValue(condition)) {
    if (function_ref<void()> taken = *known != 0 ? body : otherwise)
      taken();
    return;
  }
  auto branch =
      scf::IfOp::create(*this, condition, /*withElseRegion=*/static_cast<bool>(otherwise));
  InsertionGuard guard(*this);
  setInsertionPointToStart(branch.thenBlock());
  body();
  if (otherwise) {
    setInsertionPointToStart(branch.elseBlock());
    otherwise();
  }
}

} // namespace trainc::codegen
