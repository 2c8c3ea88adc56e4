#include "compiler/support/Program.h"

using namespace mlir;
using namespace trainc::nn;

namespace trainc {

static constexpr StringLiteral entryPrefix = "entry$";

StringRef entryName(func::FuncOp function) {
  StringRef name = function.getName();
  return name.consume_front(entryPrefix) ? name : StringRef();
}

SmallVector<func::FuncOp> entriesOf(ModuleOp module) {
  return llvm::filter_to_vector(module.getOps<func::FuncOp>(),
                                [](func::FuncOp function) { return !entryName(function).empty(); });
}

void eraseDeadOps(func::FuncOp function) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(function.front())))
    if (isOpTriviallyDead(&op))
      op.erase();
}

TensorBuilder appendTo(func::FuncOp function) {
  return TensorBuilder::before(function.front().getTerminator());
}

func::FuncOp Program::addEntry(StringRef name, Location location) {
  OpBuilder b(module.getContext());
  auto function =
      func::FuncOp::create(location, (entryPrefix + name).str(), b.getFunctionType({}, {}));
  b.setInsertionPointToEnd(function.addEntryBlock());
  func::ReturnOp::create(b, location);
  symbols.insert(function);
  return function;
}

func::FuncOp Program::findEntry(StringRef name) {
  return lookup<func::FuncOp>((entryPrefix + name).str());
}

StateOp Program::state(Role role, StringRef label, Type type, StringRef kind) {
  std::string symbol = ((kind.empty() ? stringifyRole(role) : kind) + "$" + label).str();
  if (auto known = lookup<StateOp>(symbol))
    return known;

  // Declarations go ahead of the functions, which end the module.
  Block::iterator position = module.getBody()->end();
  while (position != module.getBody()->begin() && isa<func::FuncOp>(*std::prev(position)))
    --position;
  OpBuilder b(module.getContext());
  auto declared = StateOp::create(b, module.getLoc(), symbol, cast<RankedTensorType>(type), role,
                                  label, ArrayAttr());
  symbols.insert(declared, position);
  return declared;
}

Value Program::readControl(TensorBuilder &b, StringRef name, Type element) {
  return read(b, state(Role::Control, name, RankedTensorType::get({}, element)));
}

void Program::writeControl(TensorBuilder &b, StringRef name, Value value) {
  write(b, state(Role::Control, name, value.getType()), value);
}

Value Program::isFirstMicroBatch(TensorBuilder &b, ArrayRef<int64_t> shape) {
  Value position = readControl(b, control::firstExample, b.getI64Type());
  return b.broadcast(b.compare(Predicate::Eq, position, 0.0), shape);
}

Value Program::hasRows(TensorBuilder &b, ArrayRef<int64_t> shape) {
  Value rows = readControl(b, control::rows, b.getI64Type());
  return b.broadcast(b.compare(Predicate::Gt, rows, 0.0), shape);
}

Value Program::readRunningSum(TensorBuilder &b, StateOp state) {
  Value stored = read(b, state);
  Value isFirst = b.compare(Predicate::Eq, readControl(b, control::round, b.getI64Type()), 0.0);
  return b.select(b.broadcast(isFirst, shapeOf(stored)), 0.0, stored);
}

} // namespace trainc
