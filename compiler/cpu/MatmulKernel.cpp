// Matrix products with their epilogues.
//
// The right side is packed, a block at a time, into panels as wide as a register tile; the block
// stays in the second-level cache while the rows of the left side pass by. Tiles are summed into
// scratch memory, from which the epilogue reads them while they are still in the first level.
#include "compiler/cpu/KernelEmitter.h"
#include "compiler/cpu/Packing.h"

using namespace mlir;
using namespace trainc;
using namespace trainc::cpu;
using namespace trainc::nn;
using llvm::divideCeilSigned;

namespace {

/// The least size that cuts `total` into as few blocks as `most` does.
int64_t evenBlock(int64_t total, int64_t most) {
  return divideCeilSigned(total, divideCeilSigned(total, most));
}

/// Every 8-bit float is a bf16 too, so the dot products serve both.
Words chooseWords(MatmulOp op, CpuArch arch) {
  Type element = elementTypeOf(op.getLhs());
  bool fitsBf16 = element.isBF16() || elementBytes(element) == 1;
  return arch == CpuArch::Avx512Bf16 && fitsBf16 ? Words::Bf16Pairs : Words::Floats;
}

/// How a product is cut, with `k` and the depth counted in words. None of it shows in the result.
struct Blocking {
  Blocking(int64_t m, int64_t n, int64_t k, ArrayRef<Tile> candidates, CpuArch arch) {
    // A step of a tile takes as long as its multiply-adds or its loads, and is never quicker than
    // the latency of a multiply-add.
    auto cost = [&](Tile candidate) {
      int64_t rows = std::min(m, candidate.rows);
      int64_t step = std::max({rows * candidate.vectors, rows + candidate.vectors, int64_t{8}});
      double loads = 0.1 * static_cast<double>(rows + candidate.vectors);
      return (static_cast<double>(step) + loads) / static_cast<double>(rows) *
             static_cast<double>(divideCeilSigned(vectorsIn(n), candidate.vectors));
    };
    tile = *llvm::min_element(candidates, [&](Tile a, Tile b) { return cost(a) < cost(b); });
    tile.rows = std::min(tile.rows, m);
    tiles = divideCeilSigned(m, tile.rows);
    panels = divideCeilSigned(n, panelWidth());

    // Processors with AVX-512 have at least 1 MiB of second-level cache, and others 256 KiB.
    int64_t blockFloats = arch == CpuArch::Avx2 ? 48 << 10 : 96 << 10;
    int64_t idealDepth = arch == CpuArch::Avx2 ? 256 : 384;
    depth = k <= 2 * idealDepth ? k : vectorsIn(evenBlock(k, idealDepth)) * lanes;
    depthBlocks = divideCeilSigned(k, depth);
    blockPanels = evenBlock(panels, std::clamp<int64_t>(blockFloats / depth / panelWidth(), 1, 16));
    blockTiles = depthBlocks == 1 ? tiles : evenBlock(tiles, idealDepth / tile.rows);
  }

  int64_t panelWidth() const { return tile.vectors * lanes; }

  Tile tile{};
  /// How many tiles cover the rows, and how many panels the columns.
  int64_t tiles, panels;
  /// The size of a packed block.
  int64_t depth, blockPanels;
  int64_t depthBlocks;
  /// The tiles whose sums wait in scratch memory between blocks of the depth.
  int64_t blockTiles;
};

class MatmulEmitter {
public:
  MatmulEmitter(KernelEmitter &kernel, MatmulOp op)
      : kernel(kernel), code(kernel.code), op(op), m(shapeOf(op.getLhs()).take_back(2).front()),
        n(shapeOf(op).back()), k(shapeOf(op.getLhs()).back()), batches(elementCount(op) / m / n),
        words(chooseWords(op, kernel.arch)), packer(code, kernel.routines, words),
        plan(m, n, divideCeilSigned(k, elementsIn(words)), kernel.routines.tiles(), kernel.arch),
        panelRows(vectorsIn(plan.depth) * lanes),
        packedRight(kernel.allocate(plan.blockPanels * panelRows, plan.panelWidth())),
        sums(kernel.allocate((plan.depthBlocks == 1 ? 1 : plan.blockTiles) * plan.tile.rows,
                             plan.blockPanels * plan.panelWidth() + lanes)) {}

  /// A task is a tile. They are numbered by batch, block of panels, and row.
  Work emit() {
    int64_t blockTasks = plan.blockPanels * plan.tiles;
    kernel.forGroups(plan.panels * plan.tiles, [&](Int batch, Int first, Int end) {
      code.loop(first / blockTasks, end.ceilDiv(blockTasks), [&](Int number) {
        Int panel = number * plan.blockPanels;
        Int panels = (code.number(plan.panels) - panel).min(plan.blockPanels);
        // A row of tiles goes to the thread that has its first task.
        auto tileOf = [&](Int task) {
          return (task - number * blockTasks).max(0).ceilDiv(panels).min(plan.tiles);
        };
        Int column = panel * plan.panelWidth();
        Int columns = (code.number(n) - column).min(plan.blockPanels * plan.panelWidth());
        emitColumns({Index::variable(batch, batches), column, columns, panels}, tileOf(first),
                    tileOf(end));
      });
    });
    int64_t tasks = batches * plan.panels * plan.tiles;
    return {tasks, static_cast<double>(tasks * plan.tile.rows * plan.tile.vectors) *
                       static_cast<double>(k + lanes)};
  }

private:
  /// The columns of one packed block.
  struct Columns {
    Index batch;
    Int first, count, panels;
  };
  /// A block of the summed axis: its number, and its size in elements.
  struct Depth {
    Int number, count;
  };

  Matrix matrixOf(Value tensor, const Index &batch) {
    StridedView view = resolveStrides(tensor);
    ArrayRef<int64_t> strides = view.strides;
    Index offset = batch.restride(code, runsOf(shapeOf(tensor).drop_back(2), strides.drop_back(2)));
    return {kernel.evaluator.addressOf(view) + offset.first(code), strides.take_back(2).front(),
            strides.back()};
  }

  /// Runs `body` on ranges of at most `most` that cover `[first, end)`, as even as they can be.
  void forRanges(Int first, Int end, int64_t most, function_ref<void(Int, Int)> body) {
    Int count = end - first;
    Int ranges = count.ceilDiv(most);
    code.loop(0, ranges, [&](Int range) {
      body(first + range * count / ranges, first + (range + 1) * count / ranges);
    });
  }

  void emitColumns(const Columns &columns, Int firstTile, Int endTile) {
    Matrix left = matrixOf(op.getLhs(), columns.batch);
    Matrix right = matrixOf(op.getRhs(), columns.batch);
    forRanges(firstTile, endTile, plan.blockTiles, [&](Int first, Int end) {
      code.loop(0, plan.depthBlocks, [&](Int number) {
        int64_t step = plan.depth * elementsIn(words);
        Int start = number * step;
        Depth depth{number, (code.number(k) - start).min(step)};
        packer.transpose(right.at(start, columns.first, code).transposed(), columns.count,
                         depth.count, [&](Int vector) { return packedVector(vector); });
        emitTiles(left.at(0, start, code), columns, depth, first, end);
      });
    });
  }

  Matrix panelAt(Int panel) { return packedRight.at(panel * panelRows, 0, code); }

  /// Where the given vector of the packed block's first row lies.
  Matrix packedVector(Int vector) {
    return panelAt(vector / plan.tile.vectors).at(0, vector % plan.tile.vectors * lanes, code);
  }

  void emitTiles(Matrix left, const Columns &columns, const Depth &depth, Int first, Int end) {
    int64_t rows = plan.tile.rows;
    auto emitRange = [&](Matrix source, Int from, Int to) {
      code.loop(from, to, [&](Int tile) {
        Int waiting = plan.depthBlocks == 1 ? code.number(0) : tile - first;
        emitTileRow(source.at((tile - from) * rows, 0, code), sums.at(waiting * rows, 0, code),
                    columns, depth, tile * rows);
      });
    };
    // Rows of f32 are read where they lie, unless each step would touch another cache line.
    if (!isNarrow(op.getLhs()) && (left.rowStride != 1 || left.columnStride <= lanes))
      return emitRange(left.at(first * rows, 0, code), first, end);

    // The extra vector keeps the packed rows from falling into a few sets of the cache.
    bool keepsLayout = left.columnStride == 1;
    int64_t packedRows = keepsLayout ? 24 : 96;
    Matrix packed = keepsLayout ? kernel.allocate(packedRows, panelRows + lanes)
                                : kernel.allocate(panelRows, packedRows + lanes);
    forRanges(first, end, packedRows / rows, [&](Int from, Int to) {
      Matrix source = left.at(from * rows, 0, code);
      Int count = (to * rows).min(m) - from * rows;
      if (keepsLayout)
        packer.copy(source, count, depth.count, packed);
      else
        packer.transpose(source, count, depth.count,
                         [&](Int vector) { return packed.at(0, vector * lanes, code); });
      emitRange(keepsLayout ? packed : packed.transposed(), from, to);
    });
  }

  void emitTileRow(Matrix left, Matrix target, const Columns &columns, const Depth &depth,
                   Int firstRow) {
    auto multiply = [&](int64_t rows) {
      code.loop(0, columns.panels, [&](Int panel) {
        kernel.routines.multiplyTile(code, {rows, plan.tile.vectors}, left, panelAt(panel),
                                     target.at(0, panel * plan.panelWidth(), code),
                                     depth.count.ceilDiv(elementsIn(words)),
                                     depth.number.isAbove(0), words);
      });
    };
    int64_t rest = m % plan.tile.rows;
    if (rest == 0)
      multiply(plan.tile.rows);
    else
      code.when(
          firstRow.isBelow(m - rest), [&] { multiply(plan.tile.rows); }, [&] { multiply(rest); });
    code.when(depth.number.equals(plan.depthBlocks - 1),
              [&] { emitEpilogue(target, columns, firstRow); });
  }

  void emitEpilogue(Matrix tileSums, const Columns &columns, Int firstRow) {
    Evaluator &evaluator = kernel.evaluator;
    Int first = columns.first / lanes;
    Int end = first + columns.count.ceilDiv(lanes);
    evaluator.forPositions(m, firstRow, (firstRow + plan.tile.rows).min(m), [&](const Index &row) {
      Pointer rowSums =
          tileSums.at(row.first(code) - firstRow, code.number(0) - columns.first, code).data;
      evaluator.forVectors(n, first, end, [&](const Index &column) {
        Index at = (columns.batch * m + row) * n + column;
        evaluator.bind(op, evaluator.load(rowSums, column));
        auto values = llvm::map_to_vector(
            kernel.results(), [&](Value result) { return evaluator.evaluate(result, at); });
        for (auto [output, value] : llvm::zip(kernel.outputs, values))
          evaluator.store(output, at, value);
      });
    });
  }

  KernelEmitter &kernel;
  Code &code;
  MatmulOp op;
  int64_t m, n, k, batches;
  Words words;
  Packer packer;
  Blocking plan;
  int64_t panelRows;
  Matrix packedRight, sums;
};

} // namespace

Work trainc::cpu::emitMatmulKernel(KernelEmitter &kernel, MatmulOp op) {
  return MatmulEmitter(kernel, op).emit();
}
