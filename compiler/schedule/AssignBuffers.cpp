#include "compiler/Passes.h"
#include "compiler/fusion/Kernel.h"
#include "compiler/support/Layout.h"
#include "compiler/support/Program.h"
#include "dialects/rt/Ops.h"

namespace trainc {
#define GEN_PASS_DEF_ASSIGNBUFFERS
#include "compiler/Passes.h.inc"
} // namespace trainc

using namespace mlir;
using namespace trainc;
using namespace trainc::nn;

namespace {

MemRefType bufferType(Type tensor) {
  auto shaped = cast<ShapedType>(tensor);
  return MemRefType::get(shaped.getShape(), shaped.getElementType());
}

/// Turns one entry point into launches. A tensor that is no view is called a root.
class BufferAssigner {
public:
  BufferAssigner(func::FuncOp function, SymbolTable &symbols)
      : function(function), symbols(symbols), b(function.getContext()) {}

  LogicalResult run() {
    Block *old = &function.front();
    if (failed(findLastUses(*old)))
      return failure();
    for (WriteOp op : old->getOps<WriteOp>())
      if (isWhole(op.getValue()))
        placeInState(viewSource(op.getValue()), op.getSymbolAttr());

    b.createBlock(&function.getBody(), function.end());
    for (Operation &op : *old) {
      if (auto call = dyn_cast<func::CallOp>(op))
        launch(call);
      else if (auto write = dyn_cast<WriteOp>(op))
        copyUnlessPlaced(write);
    }
    func::ReturnOp::create(b, function.getLoc());
    old->dropAllDefinedValueUses();
    old->erase();
    return success();
  }

private:
  static bool isWhole(Value tensor) {
    return elementCount(tensor) == elementCount(viewSource(tensor));
  }

  LogicalResult findLastUses(Block &block) {
    DenseSet<Attribute> written;
    for (Operation &op : block.without_terminator()) {
      if (isa<ReadOp, LiteralOp>(op) || isContiguousView(&op))
        continue;
      if (!isa<func::CallOp, WriteOp>(op))
        return op.emitOpError("is outside every kernel");
      for (Value root : llvm::map_range(op.getOperands(), viewSource)) {
        lastUses[root] = &op;
        auto read = root.getDefiningOp<ReadOp>();
        if (read && written.contains(read.getSymbolAttr()))
          return op.emitOpError() << "uses " << read.getSymbolAttr() << " after it is written";
        if (read)
          lastReads[read.getSymbolAttr()] = &op;
      }
      if (auto write = dyn_cast<WriteOp>(op);
          write && !written.insert(write.getSymbolAttr()).second)
        return op.emitOpError() << "writes " << write.getSymbolAttr() << " a second time";
    }
    return success();
  }

  /// Whether `result` may overwrite the operands of its call whose roots `isShared` picks.
  bool mayOverwrite(OpResult result, function_ref<bool(Value)> isShared) {
    auto call = cast<func::CallOp>(result.getOwner());
    auto kernel = symbols.lookup<func::FuncOp>(call.getCalleeAttr().getAttr());
    return llvm::all_of(call->getOpOperands(), [&](OpOperand &operand) {
      return !isShared(viewSource(operand.get())) ||
             (isWhole(operand.get()) &&
              canOverwrite(kernel, operand.getOperandNumber(), result.getResultNumber()));
    });
  }

  /// Claims an earlier result that dies in the call of `result`, and that this may overwrite.
  Value claimDyingOperand(OpResult result) {
    for (Value root : llvm::map_range(result.getOwner()->getOperands(), viewSource)) {
      if (!root.getDefiningOp<func::CallOp>() || lastUses[root] != result.getOwner() ||
          claimed.contains(root) || homes.contains(root))
        continue;
      if (mayOverwrite(result, [&](Value other) { return other == root; })) {
        claimed.insert(root);
        return root;
      }
    }
    return {};
  }

  /// Has `root` computed in the memory of `state`, and so the sum that it continues, if that
  /// destroys nothing.
  void placeInState(Value root, FlatSymbolRefAttr state) {
    auto isOldValue = [&](Value other) {
      auto read = other.getDefiningOp<ReadOp>();
      return read && read.getSymbolAttr() == state;
    };
    Operation *lastRead = lastReads.lookup(state);
    while (root && root.getDefiningOp<func::CallOp>() && !homes.contains(root)) {
      auto result = cast<OpResult>(root);
      if ((lastRead && result.getOwner()->isBeforeInBlock(lastRead)) ||
          !mayOverwrite(result, isOldValue))
        return;
      homes[root] = state;
      root = lastRead == result.getOwner() ? Value() : claimDyingOperand(result);
    }
  }

  Value stateBuffer(FlatSymbolRefAttr state, Location location) {
    Value &buffer = stateBuffers[state];
    if (!buffer) {
      MemRefType type = bufferType(declaredType(symbols.lookup(state.getAttr())));
      buffer = rt::StateOp::create(b, location, type, state);
    }
    return buffer;
  }

  Value viewAs(Value buffer, Value tensor, int64_t offset = 0) {
    MemRefType type = bufferType(tensor.getType());
    if (buffer.getType() == type)
      return buffer;
    auto [underlying, start] = rt::underlyingBuffer(buffer);
    return rt::ViewOp::create(b, tensor.getLoc(), type, underlying, start + offset);
  }

  Value bufferOf(Value tensor) {
    if (Value known = buffers.lookup(tensor))
      return known;
    Value buffer;
    if (auto read = tensor.getDefiningOp<ReadOp>()) {
      buffer = stateBuffer(read.getSymbolAttr(), read.getLoc());
    } else if (auto literal = tensor.getDefiningOp<LiteralOp>()) {
      buffer = rt::ConstantOp::create(b, literal.getLoc(), bufferType(literal.getType()),
                                      literal.getValue());
    } else {
      int64_t elements = resolveStrides(tensor).offset;
      buffer = viewAs(bufferOf(viewSource(tensor)), tensor,
                      elements * elementBytes(elementTypeOf(tensor)));
    }
    return buffers[tensor] = buffer;
  }

  Value chooseBuffer(OpResult result) {
    if (FlatSymbolRefAttr state = homes.lookup(result))
      return viewAs(stateBuffer(state, result.getLoc()), result);
    if (Value dying = claimDyingOperand(result))
      return viewAs(bufferOf(dying), result);
    return rt::AllocOp::create(b, result.getLoc(), bufferType(result.getType()), IntegerAttr());
  }

  void launch(func::CallOp call) {
    auto inputs = llvm::map_to_vector(call.getOperands(), [&](Value v) { return bufferOf(v); });
    SmallVector<Value> outputs;
    for (OpResult result : call.getResults()) {
      outputs.push_back(chooseBuffer(result));
      buffers[result] = outputs.back();
    }
    rt::LaunchOp::create(b, call.getLoc(), call.getCalleeAttr(), inputs, outputs);
  }

  void copyUnlessPlaced(WriteOp write) {
    Value tensor = write.getValue();
    if (homes.lookup(viewSource(tensor)) == write.getSymbolAttr())
      return;
    StringAttr &name = copyKernels[tensor.getType()];
    if (!name) {
      func::FuncOp kernel = createKernel(write.getLoc(), "copy$state",
                                         b.getFunctionType(tensor.getType(), tensor.getType()));
      auto inside = OpBuilder::atBlockEnd(&kernel.front());
      func::ReturnOp::create(inside, write.getLoc(), kernel.getArguments());
      name = symbols.insert(kernel);
    }
    Value source = bufferOf(tensor);
    rt::LaunchOp::create(b, write.getLoc(), FlatSymbolRefAttr::get(name), source,
                         stateBuffer(write.getSymbolAttr(), write.getLoc()));
  }

  func::FuncOp function;
  SymbolTable &symbols;
  OpBuilder b;

  DenseMap<Value, Operation *> lastUses;
  /// For each piece of state, the last op that uses its old value.
  DenseMap<Attribute, Operation *> lastReads;
  /// The roots that are computed in the memory of some state.
  DenseMap<Value, FlatSymbolRefAttr> homes;
  /// The roots whose memory a later result takes over.
  DenseSet<Value> claimed;
  DenseMap<Value, Value> buffers;
  DenseMap<Attribute, Value> stateBuffers;
  DenseMap<Type, StringAttr> copyKernels;
};

struct AssignBuffersPass : trainc::impl::AssignBuffersBase<AssignBuffersPass> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    for (func::FuncOp function : entriesOf(getOperation()))
      if (failed(BufferAssigner(function, symbols).run()))
        return signalPassFailure();
  }
};

} // namespace
