#include "dialects/dist/Ops.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace trainc;
using namespace trainc::dist;

#include "dialects/dist/Dialect.cpp.inc"
#include "dialects/dist/Enums.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "dialects/dist/Attributes.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "dialects/dist/Types.cpp.inc"

#define GET_OP_CLASSES
#include "dialects/dist/Ops.cpp.inc"

void DistDialect::initialize() {
  addAttributes<AxisAttr, MeshAttr, ShardingAttr>();
  addTypes<FutureType>();
  addOperations<
#define GET_OP_LIST
#include "dialects/dist/Ops.cpp.inc"
      >();
}

LogicalResult MeshAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                               ArrayRef<AxisAttr> axes) {
  llvm::StringSet<> names;
  for (AxisAttr axis : axes) {
    if (axis.getSize() < 1)
      return emitError() << "the axis '" << axis.getName() << "' needs at least one rank";
    if (!names.insert(axis.getName()).second)
      return emitError() << "the mesh has two axes named '" << axis.getName() << "'";
  }
  return success();
}

int64_t MeshAttr::sizeOf(StringRef axis) const {
  for (AxisAttr known : getAxes())
    if (known.getName() == axis)
      return known.getSize();
  return 0;
}

int64_t MeshAttr::sizeOf(ArrayAttr axes) const {
  ArrayRef<Attribute> left = axes.getValue();
  int64_t size = 1;
  for (AxisAttr axis : getAxes()) {
    if (left.empty() || left.front() != StringAttr::get(getContext(), axis.getName()))
      continue;
    size *= axis.getSize();
    left = left.drop_front();
  }
  return left.empty() ? size : 0;
}

MeshAttr dist::meshOf(Operation *op) {
  Operation *module = isa<ModuleOp>(op) ? op : op->getParentOfType<ModuleOp>();
  return module ? module->getAttrOfType<MeshAttr>(meshAttrName) : MeshAttr();
}

/// Checks that the ranks along `axis`, with a `shard` each, can hold a tensor of the shape `whole`.
static LogicalResult verifyCut(Operation *op, StringRef axis, RankedTensorType shard,
                               ArrayRef<int64_t> whole) {
  MeshAttr mesh = meshOf(op);
  int64_t shards = mesh ? mesh.sizeOf(axis) : 0;
  if (shards == 0)
    return op->emitOpError() << "cuts along '" << axis
                             << "', which is no axis of the module's mesh";
  int64_t count = llvm::product_of(whole);
  if (shard.getRank() != 1 || shard.getNumElements() * shards < count)
    return op->emitOpError() << "needs a vector as its shard, of which " << shards << " hold "
                             << count << " elements";
  return success();
}

LogicalResult ShardOp::verify() {
  return verifyCut(*this, getAxis(), getType(), nn::shapeOf(getWhole()));
}

LogicalResult UnshardOp::verify() {
  return verifyCut(*this, getAxis(), getShard().getType(), getType().getShape());
}

LogicalResult DistDialect::verifyOperationAttribute(Operation *op, NamedAttribute attribute) {
  StringRef name = attribute.getName();
  Attribute value = attribute.getValue();
  if (name == meshAttrName && isa<MeshAttr>(value) && isa<ModuleOp>(op))
    return success();
  if (nn::declaredType(op)) {
    if (name == unitAttrName && isa<IntegerAttr>(value))
      return success();
    if (auto sharding = dyn_cast<ShardingAttr>(value); sharding && name == shardingAttrName)
      return verifyCut(op, sharding.getAxis(), nn::declaredType(op), sharding.getWhole());
  }
  return op->emitOpError() << "cannot have '" << name << "' = " << value;
}

static int64_t resultLength(Collective kind, int64_t length, int64_t ranks) {
  if (kind == Collective::AllGather)
    return length * ranks;
  return kind == Collective::ReduceScatter ? length / ranks : length;
}

LogicalResult dist::verifyLayouts(Operation *op, Collective kind, ArrayAttr axes, TypeRange inputs,
                                  TypeRange outputs) {
  MeshAttr mesh = meshOf(op);
  int64_t ranks = mesh && !axes.empty() ? mesh.sizeOf(axes) : 0;
  if (ranks == 0)
    return op->emitOpError("needs axes of the module's mesh, in the mesh's order");
  if (inputs.empty() || inputs.size() != outputs.size())
    return op->emitOpError("needs at least one input, and a result for each");

  bool scatters = kind == Collective::ReduceScatter || kind == Collective::AllToAll;
  bool reduces = kind != Collective::AllGather && kind != Collective::AllToAll;
  for (auto [inputType, output] : llvm::zip(inputs, outputs)) {
    auto input = cast<ShapedType>(inputType);
    Type element = input.getElementType();
    if (reduces && !element.isF32() && !element.isFloat(16))
      return op->emitOpError() << "cannot reduce " << element;
    if (scatters && input.getNumElements() % ranks != 0)
      return op->emitOpError() << "cannot deal " << input << " evenly to " << ranks << " ranks";
    Type expected = input.cloneWith(resultLength(kind, input.getNumElements(), ranks), element);
    if (output != expected)
      return op->emitOpError() << "makes " << expected << " of " << input << " on " << ranks
                               << " ranks, not " << output;
  }
  return success();
}

void StartOp::build(OpBuilder &builder, OperationState &state, MeshAttr mesh, Collective kind,
                    ArrayAttr axes, ValueRange inputs, std::optional<int64_t> bucket) {
  auto parts = llvm::map_to_vector(inputs, [&](Value input) -> Type {
    return nn::typeOf(input).clone(resultLength(kind, nn::elementCount(input), mesh.sizeOf(axes)));
  });
  Type number = builder.getIntegerType(64, /*isSigned=*/true);
  build(builder, state, builder.getType<FutureType>(parts), kind, axes, inputs,
        bucket ? builder.getIntegerAttr(number, *bucket) : IntegerAttr());
}

LogicalResult StartOp::verify() {
  if (!getFuture().hasOneUse() || !isa<WaitOp>(*getFuture().user_begin()))
    return emitOpError("must be waited for exactly once");
  return verifyLayouts(*this, getKind(), getAxes(), getInputs().getTypes(),
                       getFuture().getType().getParts());
}

WaitOp StartOp::getWait() { return cast<WaitOp>(*getFuture().user_begin()); }

void WaitOp::build(OpBuilder &builder, OperationState &state, StartOp start) {
  build(builder, state, TypeRange(start.getFuture().getType().getParts()), start.getFuture());
}

StartOp WaitOp::getStart() { return getFuture().getDefiningOp<StartOp>(); }
