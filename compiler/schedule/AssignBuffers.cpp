#include "compiler/Passes.h"
#include "compiler/fusion/Kernel.h"
#include "compiler/support/Layout.h"
#include "compiler/support/Program.h"
#include "dialects/rt/Ops.h"

#include "llvm/ADT/MapVector.h"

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
    putOffWrites(*old);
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
      else if (auto start = dyn_cast<dist::StartOp>(op))
        launch(start);
      else if (auto wait = dyn_cast<dist::WaitOp>(op))
        rt::WaitOp::create(b, wait.getLoc(), buffers.lookup(wait.getFuture()));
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

  /// A collective uses its inputs until it has been waited for.
  static ValueRange inputsOf(Operation *op) {
    auto wait = dyn_cast<dist::WaitOp>(op);
    return wait ? wait.getStart().getInputs() : op->getOperands();
  }

  static bool isComputed(Value root) {
    return isa_and_present<func::CallOp, dist::WaitOp>(root.getDefiningOp());
  }

  /// The op from which on the memory of `result` may change.
  static Operation *writerOf(OpResult result) {
    auto wait = dyn_cast<dist::WaitOp>(result.getOwner());
    return wait ? wait.getStart() : result.getOwner();
  }

  static void putOffWrites(Block &block) {
    DenseMap<Attribute, WriteOp> writes;
    llvm::MapVector<WriteOp, Operation *> lateUsers;
    for (Operation &op : block) {
      if (auto write = dyn_cast<WriteOp>(op))
        writes.try_emplace(write.getSymbolAttr(), write);
      if (!isa<func::CallOp, dist::WaitOp>(op))
        continue;
      for (Value root : llvm::map_range(inputsOf(&op), viewSource))
        if (auto read = root.getDefiningOp<ReadOp>())
          if (WriteOp write = writes.lookup(read.getSymbolAttr());
              write && read->isBeforeInBlock(write))
            lateUsers[write] = &op;
    }
    for (auto [write, user] : lateUsers)
      write->moveAfter(user);
  }

  LogicalResult findLastUses(Block &block) {
    DenseSet<Attribute> written;
    for (Operation &op : block.without_terminator()) {
      if (isa<ReadOp, LiteralOp>(op) || isContiguousView(&op))
        continue;
      if (!isa<func::CallOp, WriteOp, dist::StartOp, dist::WaitOp>(op))
        return op.emitOpError("is outside every kernel");
      for (Value root : llvm::map_range(inputsOf(&op), viewSource)) {
        noteUse(root, &op);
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

  void noteUse(Value root, Operation *user) {
    Operation *previous = std::exchange(lastUses[root], user);
    auto wait = dyn_cast<dist::WaitOp>(user);
    if (wait && previous != wait.getStart())
      usedInFlight.insert(root);
  }

  bool mayReduceInPlace(OpResult result, function_ref<bool(Value)> isShared) {
    auto start = cast<dist::StartOp>(writerOf(result));
    bool isAllReduce = start.getKind() == dist::Collective::AllReduce ||
                       start.getKind() == dist::Collective::AllReduceMax;
    return llvm::all_of(start->getOpOperands(), [&](OpOperand &operand) {
      Value root = viewSource(operand.get());
      return !isShared(root) ||
             (isAllReduce && operand.getOperandNumber() == result.getResultNumber() &&
              isWhole(operand.get()) && !usedInFlight.contains(root));
    });
  }

  /// Whether `result` may overwrite the inputs of its op whose roots `isShared` picks.
  bool mayOverwrite(OpResult result, function_ref<bool(Value)> isShared) {
    if (isa<dist::WaitOp>(result.getOwner()))
      return mayReduceInPlace(result, isShared);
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
    ValueRange inputs = inputsOf(result.getOwner());
    if (isa<dist::WaitOp>(result.getOwner()))
      inputs = inputs.slice(result.getResultNumber(), 1);
    for (Value root : llvm::map_range(inputs, viewSource)) {
      if (!isComputed(root) || lastUses[root] != result.getOwner() || claimed.contains(root) ||
          homes.contains(root))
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
    while (root && isComputed(root) && !homes.contains(root)) {
      auto result = cast<OpResult>(root);
      bool isTooEarly =
          lastRead && lastRead != result.getOwner() && writerOf(result)->isBeforeInBlock(lastRead);
      if (isTooEarly || !mayOverwrite(result, isOldValue))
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

  SmallVector<Value> buffersOf(ValueRange tensors) {
    return llvm::map_to_vector(tensors, [&](Value tensor) { return bufferOf(tensor); });
  }

  SmallVector<Value> chooseBuffers(ResultRange results) {
    return llvm::map_to_vector(results, [&](OpResult result) {
      Value buffer = chooseBuffer(result);
      return buffers[result] = buffer;
    });
  }

  void launch(func::CallOp call) {
    SmallVector<Value> inputs = buffersOf(call.getOperands());
    SmallVector<Value> outputs = chooseBuffers(call.getResults());
    rt::LaunchOp::create(b, call.getLoc(), call.getCalleeAttr(), inputs, outputs);
  }

  void launch(dist::StartOp start) {
    SmallVector<Value> inputs = buffersOf(start.getInputs());
    SmallVector<Value> outputs = chooseBuffers(start.getWait().getResults());
    buffers[start] = rt::CollectiveOp::create(b, start.getLoc(), b.getType<rt::EventType>(),
                                              start.getKind(), start.getAxes(), inputs, outputs);
  }

  void copyUnlessPlaced(WriteOp write) {
    Value tensor = write.getValue();
    if (homes.lookup(viewSource(tensor)) == write.getSymbolAttr())
      return;
    StringAttr &name = copyKernels[tensor.getType()];
    if (!name)
      name = symbols.insert(createCopyKernel(write.getLoc(), tensor.getType()));
    Value source = bufferOf(tensor);
    rt::LaunchOp::create(b, write.getLoc(), FlatSymbolRefAttr::get(name), source,
                         stateBuffer(write.getSymbolAttr(), write.getLoc()));
  }

  func::FuncOp function;
  SymbolTable &symbols;
  OpBuilder b;

  DenseMap<Value, Operation *> lastUses;
  /// The inputs of a collective that something else uses before it has ended.
  DenseSet<Value> usedInFlight;
  /// For each piece of state, the last op that uses its old value.
  DenseMap<Attribute, Operation *> lastReads;
  /// The roots that are computed in the memory of some state.
  DenseMap<Value, FlatSymbolRefAttr> homes;
  /// The roots whose memory a later result takes over.
  DenseSet<Value> claimed;
  /// And the event of each future.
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
