// The gradient rules of the pointwise ops. Subgradients are PyTorch's.
#include "dialects/nn/GradientBuilder.h"

#include <numbers>

using namespace mlir;
using namespace trainc::nn;

/// The chain rule for an operand on which the result depends with the given slope.
static void chain(GradientBuilder &grad, Operation *op, Value operand, Value slope) {
  grad.accumulate(operand, grad.mul(grad.of(op->getResult(0)), slope));
}

/// The gradient goes to the operand that `wins`.
static void buildExtremumGradient(GradientBuilder &grad, Operation *op, Predicate wins) {
  Value dy = grad.of(op->getResult(0));
  Value lhs = op->getOperand(0);
  Value rhs = op->getOperand(1);
  Value onTie = grad.select(grad.compare(Predicate::Eq, lhs, rhs), grad.mul(dy, 0.5), 0.0);
  grad.accumulate(lhs, grad.select(grad.compare(wins, lhs, rhs), dy, onTie));
  grad.accumulate(rhs, grad.select(grad.compare(wins, rhs, lhs), dy, onTie));
}

void AddOp::buildGradient(GradientBuilder &grad) {
  grad.accumulate(getLhs(), grad.of(*this));
  grad.accumulate(getRhs(), grad.of(*this));
}

void SubOp::buildGradient(GradientBuilder &grad) {
  grad.accumulate(getLhs(), grad.of(*this));
  grad.accumulate(getRhs(), grad.unary<NegOp>(grad.of(*this)));
}

void MulOp::buildGradient(GradientBuilder &grad) {
  chain(grad, *this, getLhs(), getRhs());
  chain(grad, *this, getRhs(), getLhs());
}

void DivOp::buildGradient(GradientBuilder &grad) {
  Value scaled = grad.div(grad.of(*this), getRhs());
  grad.accumulate(getLhs(), scaled);
  grad.accumulate(getRhs(), grad.unary<NegOp>(grad.mul(scaled, getResult())));
}

void PowOp::buildGradient(GradientBuilder &grad) {
  Value base = getLhs();
  Value exponent = getRhs();
  Value slope = grad.mul(exponent, grad.binary<PowOp>(base, grad.sub(exponent, 1.0)));
  chain(grad, *this, base, grad.select(grad.compare(Predicate::Eq, exponent, 0.0), 0.0, slope));

  Value flat = grad.binary<AndOp>(grad.compare(Predicate::Eq, base, 0.0),
                                  grad.compare(Predicate::Ge, exponent, 0.0));
  Value growth = grad.mul(getResult(), grad.unary<LogOp>(base));
  chain(grad, *this, exponent, grad.select(flat, 0.0, growth));
}

void MaxOp::buildGradient(GradientBuilder &grad) {
  buildExtremumGradient(grad, *this, Predicate::Gt);
}

void MinOp::buildGradient(GradientBuilder &grad) {
  buildExtremumGradient(grad, *this, Predicate::Lt);
}

void NegOp::buildGradient(GradientBuilder &grad) {
  grad.accumulate(getInput(), grad.unary<NegOp>(grad.of(*this)));
}

void AbsOp::buildGradient(GradientBuilder &grad) {
  Value negative = grad.select(grad.compare(Predicate::Lt, getInput(), 0.0), -1.0, 0.0);
  Value sign = grad.select(grad.compare(Predicate::Gt, getInput(), 0.0), 1.0, negative);
  chain(grad, *this, getInput(), sign);
}

void ExpOp::buildGradient(GradientBuilder &grad) { chain(grad, *this, getInput(), getResult()); }

void Expm1Op::buildGradient(GradientBuilder &grad) {
  chain(grad, *this, getInput(), grad.add(getResult(), 1.0));
}

void LogOp::buildGradient(GradientBuilder &grad) {
  grad.accumulate(getInput(), grad.div(grad.of(*this), getInput()));
}

void Log1pOp::buildGradient(GradientBuilder &grad) {
  grad.accumulate(getInput(), grad.div(grad.of(*this), grad.add(getInput(), 1.0)));
}

void SqrtOp::buildGradient(GradientBuilder &grad) {
  grad.accumulate(getInput(), grad.div(grad.of(*this), grad.mul(getResult(), 2.0)));
}

void RsqrtOp::buildGradient(GradientBuilder &grad) {
  Value cube = grad.mul(grad.mul(getResult(), getResult()), getResult());
  chain(grad, *this, getInput(), grad.mul(cube, -0.5));
}

void SinOp::buildGradient(GradientBuilder &grad) {
  chain(grad, *this, getInput(), grad.unary<CosOp>(getInput()));
}

void CosOp::buildGradient(GradientBuilder &grad) {
  chain(grad, *this, getInput(), grad.unary<NegOp>(grad.unary<SinOp>(getInput())));
}

void AtanOp::buildGradient(GradientBuilder &grad) {
  Value square = grad.mul(getInput(), getInput());
  grad.accumulate(getInput(), grad.div(grad.of(*this), grad.add(square, 1.0)));
}

void TanhOp::buildGradient(GradientBuilder &grad) {
  chain(grad, *this, getInput(), grad.sub(1.0, grad.mul(getResult(), getResult())));
}

void ErfOp::buildGradient(GradientBuilder &grad) {
  Value bell = grad.unary<ExpOp>(grad.unary<NegOp>(grad.mul(getInput(), getInput())));
  chain(grad, *this, getInput(), grad.mul(bell, 2 * std::numbers::inv_sqrtpi));
}

void FloorOp::buildGradient(GradientBuilder &grad) {
  grad.accumulate(getInput(), grad.fillLike(getInput(), 0));
}

void RoundOp::buildGradient(GradientBuilder &grad) {
  grad.accumulate(getInput(), grad.fillLike(getInput(), 0));
}

void SigmoidOp::buildGradient(GradientBuilder &grad) {
  chain(grad, *this, getInput(), grad.mul(getResult(), grad.sub(1.0, getResult())));
}

void SiluOp::buildGradient(GradientBuilder &grad) {
  chain(grad, *this, getInput(), grad.unary<SiluSlopeOp>(getInput()));
}

void GeluOp::buildGradient(GradientBuilder &grad) {
  chain(grad, *this, getInput(), grad.unary<GeluSlopeOp>(getInput()));
}

void GeluTanhOp::buildGradient(GradientBuilder &grad) {
  chain(grad, *this, getInput(), grad.unary<GeluTanhSlopeOp>(getInput()));
}

void SelectOp::buildGradient(GradientBuilder &grad) {
  grad.accumulate(getOnTrue(), grad.select(getCondition(), grad.of(*this), 0.0));
  grad.accumulate(getOnFalse(), grad.select(getCondition(), 0.0, grad.of(*this)));
}

void CastOp::buildGradient(GradientBuilder &grad) {
  grad.accumulate(getInput(), grad.roundTo(grad.of(*this), elementTypeOf(getInput())));
}
