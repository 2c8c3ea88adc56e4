#include "compiler/schedule/DescribeLaunches.h"

#include "compiler/fusion/Kernel.h"
#include "compiler/schedule/Describe.h"
#include "compiler/support/Program.h"
#include "dialects/rt/Ops.h"

using namespace mlir;
using namespace trainc;
using runtime::Stream;

namespace {

runtime::Group groupOf(rt::CollectiveOp op) {
  dist::MeshAttr mesh = dist::meshOf(op);
  int64_t ranks = mesh.sizeOf(dist::replicaAxis) * mesh.sizeOf(dist::shardAxis);
  if (mesh.sizeOf(op.getAxes()) == ranks)
    return runtime::Group::All;
  bool isShard = cast<StringAttr>(op.getAxes()[0]).getValue() == dist::shardAxis;
  return isShard ? runtime::Group::Shard : runtime::Group::Replica;
}

runtime::Collective describe(rt::CollectiveOp op) {
  // In the order of `dist::Collective`.
  using enum runtime::Collective::Kind;
  static constexpr std::array kinds{AllGather, ReduceScatter, AllReduce, AllReduce, AllToAll};
  runtime::Collective collective;
  collective.kind = kinds[static_cast<size_t>(op.getKind())];
  collective.group = groupOf(op);
  if (op.getKind() == dist::Collective::AllReduceMax)
    collective.reduction = runtime::Collective::Reduction::Max;
  bool isDealt = collective.kind == ReduceScatter || collective.kind == AllToAll;
  int64_t pieces = isDealt ? dist::meshOf(op).sizeOf(op.getAxes()) : 1;
  for (Type input : op.getInputs().getTypes()) {
    auto type = cast<MemRefType>(input);
    collective.parts.push_back(
        {runtimeType(type.getElementType()), type.getNumElements() / pieces});
  }
  return collective;
}

class KernelTable {
public:
  KernelTable(ModuleOp module, std::vector<runtime::Kernel> &kernels) : kernels(kernels) {
    for (func::FuncOp kernel : kernelsOf(module)) {
      numbers[FlatSymbolRefAttr::get(kernel)] = std::ssize(kernels);
      kernels.push_back({.name = kernel.getName().str()});
    }
  }

  int64_t numberOf(Operation *op) {
    if (auto launch = dyn_cast<rt::LaunchOp>(op))
      return numbers.lookup(launch.getKernelAttr());
    mlir::Builder b(op);
    Attribute key =
        b.getArrayAttr({op->getAttrDictionary(), b.getTypeArrayAttr(op->getOperandTypes())});
    auto [known, isNew] = numbers.try_emplace(key, std::ssize(kernels));
    if (isNew)
      add(op);
    return known->second;
  }

private:
  void add(Operation *op) {
    std::string suffix = "$" + std::to_string(kernels.size());
    runtime::Kernel &kernel = kernels.emplace_back();
    if (auto collective = dyn_cast<rt::CollectiveOp>(op)) {
      kernel.name = stringifyCollective(collective.getKind()).str() + suffix;
      kernel.collective = describe(collective);
    } else {
      kernel.name = "transfer" + suffix;
      kernel.copy = runtime::Copy{nn::byteSize(cast<rt::CopyOp>(op).getSource().getType())};
    }
  }

  std::vector<runtime::Kernel> &kernels;
  DenseMap<Attribute, int64_t> numbers;
};

Stream streamOf(Operation *op) {
  if (isa<rt::LaunchOp>(op))
    return Stream::Compute;
  return isa<rt::CopyOp>(op) ? Stream::Transfer : Stream::Communication;
}

/// A stream runs in order, so one launch stands for all before it on its stream.
class StreamOrder {
public:
  /// All that follows must come after the launch `number`.
  void require(Stream stream, int64_t number) {
    int64_t &latest = required[static_cast<size_t>(stream)].number;
    latest = std::max(latest, number);
  }

  /// What the next launch of `stream` has yet to wait for.
  std::vector<int64_t> takeWaits(Stream stream) {
    std::vector<int64_t> waits;
    auto own = static_cast<size_t>(stream);
    for (size_t other : llvm::seq(streams))
      if (int64_t number = required[other].number;
          other != own && std::exchange(awaited[own][other].number, number) != number)
        waits.push_back(number);
    return waits;
  }

private:
  static constexpr size_t streams = 3;
  struct Latest {
    int64_t number = -1;
  };
  std::array<Latest, streams> required;
  std::array<std::array<Latest, streams>, streams> awaited;
};

} // namespace

void trainc::describeLaunches(ModuleOp module, function_ref<runtime::Argument(Value)> locate,
                              runtime::Manifest &manifest) {
  KernelTable kernels(module, manifest.kernels);
  for (func::FuncOp function : entriesOf(module)) {
    std::vector<runtime::Launch> &launches = manifest.entries[entryName(function).str()];
    StreamOrder order;
    DenseMap<Operation *, int64_t> numbers;
    for (Operation &op : function.front()) {
      if (auto wait = dyn_cast<rt::WaitOp>(op)) {
        Operation *started = wait.getEvent().getDefiningOp();
        order.require(streamOf(started), numbers.lookup(started));
      }
      if (!rt::isLaunch(&op))
        continue;
      Stream stream = streamOf(&op);
      numbers[&op] = std::ssize(launches);
      launches.push_back({kernels.numberOf(&op), {}, stream, order.takeWaits(stream)});
      llvm::append_range(launches.back().arguments, llvm::map_range(op.getOperands(), locate));
      if (stream == Stream::Compute)
        order.require(stream, numbers[&op]);
    }
  }
}
