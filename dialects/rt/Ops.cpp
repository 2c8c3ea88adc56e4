#include "dialects/rt/Ops.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace trainc::rt;

#include "dialects/rt/Dialect.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "dialects/rt/Types.cpp.inc"

#define GET_OP_CLASSES
#include "dialects/rt/Ops.cpp.inc"

void RTDialect::initialize() {
  addTypes<EventType>();
  addOperations<
#define GET_OP_LIST
#include "dialects/rt/Ops.cpp.inc"
      >();
}

std::pair<Value, int64_t> trainc::rt::underlyingBuffer(Value buffer) {
  int64_t offset = 0;
  while (auto view = buffer.getDefiningOp<ViewOp>()) {
    offset += view.getOffset();
    buffer = view.getSource();
  }
  return {buffer, offset};
}

bool trainc::rt::isLaunch(Operation *op) { return isa<LaunchOp, CollectiveOp, CopyOp>(op); }

bool trainc::rt::isOutput(OpOperand &operand) {
  auto launch = dyn_cast<LaunchOp>(operand.getOwner());
  size_t inputs = launch ? launch.getInputs().size() : operand.getOwner()->getNumOperands() / 2;
  return operand.getOperandNumber() >= inputs;
}

static bool holds(Type buffer, Type tensor) {
  auto memory = cast<MemRefType>(buffer);
  return tensor == RankedTensorType::get(memory.getShape(), memory.getElementType());
}

LogicalResult AllocOp::verify() {
  int64_t offset = getOffset().value_or(0);
  if (offset < 0 || offset % bufferAlignment != 0)
    return emitOpError() << "needs an offset that is a multiple of " << bufferAlignment;
  return success();
}

LogicalResult StateOp::verifySymbolUses(SymbolTableCollection &symbolTable) {
  Type declared = nn::declaredType(symbolTable.lookupNearestSymbolFrom(*this, getSymbolAttr()));
  if (!holds(getType(), declared))
    return emitOpError() << "names " << getSymbolAttr() << ", which is no state of its type";
  return success();
}

LogicalResult ConstantOp::verify() {
  if (!holds(getType(), getValue().getType()))
    return emitOpError("needs a value of its own shape and element type");
  return success();
}

LogicalResult ViewOp::verify() {
  int64_t end = getOffset() + nn::byteSize(getType());
  int64_t available = nn::byteSize(getSource().getType());
  if (getOffset() < 0 || end > available)
    return emitOpError() << "takes the bytes [" << getOffset() << ", " << end << ") of "
                         << available;
  return success();
}

LogicalResult LaunchOp::verifySymbolUses(SymbolTableCollection &symbolTable) {
  auto kernel = symbolTable.lookupNearestSymbolFrom<func::FuncOp>(*this, getKernelAttr());
  if (!kernel)
    return emitOpError() << "names " << getKernelAttr() << ", which is no function";
  if (!llvm::equal(getInputs().getTypes(), kernel.getArgumentTypes(), holds) ||
      !llvm::equal(getOutputs().getTypes(), kernel.getResultTypes(), holds))
    return emitOpError() << "has buffers that do not fit " << kernel.getFunctionType();
  for (Value output : getOutputs())
    if (underlyingBuffer(output).first.getDefiningOp<ConstantOp>())
      return emitOpError("writes to a constant");
  return success();
}

static LogicalResult verifyWaitedFor(Operation *op) {
  if (!op->hasOneUse() || !isa<WaitOp>(*op->user_begin()))
    return op->emitOpError("must be waited for exactly once");
  return success();
}

LogicalResult CollectiveOp::verify() {
  if (failed(verifyWaitedFor(*this)))
    return failure();
  return dist::verifyLayouts(*this, getKind(), getAxes(), getInputs().getTypes(),
                             getOutputs().getTypes());
}

LogicalResult CopyOp::verify() { return verifyWaitedFor(*this); }
