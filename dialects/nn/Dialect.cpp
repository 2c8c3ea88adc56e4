#include "dialects/nn/Ops.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace trainc::nn;

#include "dialects/nn/Dialect.cpp.inc"
#include "dialects/nn/Enums.cpp.inc"
#include "dialects/nn/Interfaces.cpp.inc"

/// A bare string: as an attribute, it would take the colon after it for the start of its type.
static ParseResult parseName(AsmParser &parser, StringAttr &name) {
  std::string text;
  if (parser.parseString(&text))
    return failure();
  name = parser.getBuilder().getStringAttr(text);
  return success();
}

static void printName(AsmPrinter &printer, StringAttr name) { printer.printString(name); }

#define GET_ATTRDEF_CLASSES
#include "dialects/nn/Attributes.cpp.inc"

#define GET_OP_CLASSES
#include "dialects/nn/Ops.cpp.inc"

void NNDialect::initialize() {
  addAttributes<LinearAttr>();
  addOperations<
#define GET_OP_LIST
#include "dialects/nn/Ops.cpp.inc"
      >();
}

namespace trainc::nn {

Factor LinearAttr::getAbsent() const {
  for (Factor factor : {Factor::Input, Factor::Weight})
    if (factor != getLhs() && factor != getRhs())
      return factor;
  return Factor::OutputGrad;
}

StringRef LinearAttr::getLayer() const {
  StringRef name = getWeight();
  name.consume_back(".weight");
  return name;
}

bool isWidening(Operation *op) {
  return isa_and_present<CastOp>(op) && isNarrow(op->getOperand(0));
}

bool isNarrowing(Operation *op) {
  return isa_and_present<CastOp>(op) && isNarrow(op->getResult(0));
}

static const llvm::fltSemantics &semanticsOf(Type element) {
  return cast<FloatType>(element).getFloatSemantics();
}

double largestFinite(Type element) {
  return APFloat::getLargest(semanticsOf(element)).convertToDouble();
}

double leastNormal(Type element) {
  return APFloat::getSmallestNormalized(semanticsOf(element)).convertToDouble();
}

double epsilonOf(Type element) {
  return std::ldexp(1.0, 1 - static_cast<int>(APFloat::semanticsPrecision(semanticsOf(element))));
}

Type boolLike(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor ? tensor.clone(IntegerType::get(type.getContext(), 1)) : type;
}

Shape dropAxes(ArrayRef<int64_t> shape, ArrayRef<int64_t> axes) {
  Shape kept;
  for (auto [axis, size] : llvm::enumerate(shape))
    if (!llvm::is_contained(axes, static_cast<int64_t>(axis)))
      kept.push_back(size);
  return kept;
}

RankedTensorType declaredType(Operation *symbol) {
  if (auto parameter = dyn_cast_if_present<ParameterOp>(symbol))
    return cast<RankedTensorType>(parameter.getType());
  auto state = dyn_cast_if_present<StateOp>(symbol);
  return state ? cast<RankedTensorType>(state.getType()) : RankedTensorType();
}

std::optional<double> fillValue(Value tensor) {
  auto fill = viewSource(tensor).getDefiningOp<FillOp>();
  if (!fill)
    return std::nullopt;
  if (auto real = dyn_cast<FloatAttr>(fill.getValue()))
    return real.getValueAsDouble();
  APInt integer = cast<IntegerAttr>(fill.getValue()).getValue();
  return integer.roundToDouble(/*isSigned=*/integer.getBitWidth() > 1);
}

Value viewSource(Value tensor) {
  while (Operation *op = tensor.getDefiningOp()) {
    if (!op->hasTrait<View>())
      break;
    tensor = op->getOperand(0);
  }
  return tensor;
}

} // namespace trainc::nn
