#include "compiler/cpu/Routines.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace trainc::cpu {

ArrayRef<Tile> Routines::tiles() const {
  // 24 of 32 registers hold sums; with AVX2, where a vector takes two, 12 of 16.
  static constexpr std::array<Tile, 4> avx512{{{6, 4}, {8, 3}, {12, 2}, {12, 1}}};
  static constexpr std::array<Tile, 1> avx2{{{6, 1}}};
  return arch == CpuArch::Avx512 ? ArrayRef<Tile>(avx512) : ArrayRef<Tile>(avx2);
}

void Routines::call(Code &code, StringRef name, ValueRange arguments, Body body) {
  auto routine = symbols.lookup<func::FuncOp>(name);
  if (!routine) {
    routine = func::FuncOp::create(code.getLoc(), name, code.getFunctionType(arguments, {}));
    routine.setPrivate();
    symbols.insert(routine);
    Code inside(code.getLoc(), code.getContext());
    inside.setInsertionPointToStart(routine.addEntryBlock());
    body(inside, routine.getArguments());
    func::ReturnOp::create(inside);
  }
  func::CallOp::create(code, routine, arguments);
}

static void emitTileProduct(Code &code, Tile tile, Matrix a, Matrix b, Matrix c, Int depth,
                            Value accumulate) {
  SmallVector<Pointer> places;
  for (int64_t row : llvm::seq(tile.rows))
    for (int64_t vector : llvm::seq(tile.vectors))
      places.push_back(c.at(row, vector * lanes, code).data);

  // A loop of no turn or one chooses between zeros and the sums so far.
  Int loads(code, code.select(accumulate, code.number(1), code.number(0)));
  Code::Values sums(places.size(), code.floats(0));
  sums = code.fold(0, loads, sums, [&](Int, ValueRange) {
    return llvm::map_to_vector(places, [](Pointer place) { return place.load(); });
  });

  sums = code.fold(0, depth, sums, [&](Int step, ValueRange partial) {
    Matrix column = a.at(0, step, code);
    Matrix line = b.at(step, 0, code);
    SmallVector<Value> right;
    for (int64_t vector : llvm::seq(tile.vectors))
      right.push_back((line.data + vector * lanes).load());
    Code::Values next;
    for (int64_t row : llvm::seq(tile.rows)) {
      Value left = code.splat(column.at(row, 0, code).data.loadScalar());
      for (Value vector : right)
        next.push_back(code.fma(left, vector, partial[next.size()]));
    }
    return next;
  });
  for (auto [place, sum] : llvm::zip(places, sums))
    place.store(sum);
}

void Routines::multiplyTile(Code &code, Tile tile, Matrix a, Matrix b, Matrix c, Int::Other depth,
                            Value accumulate) {
  std::string name = llvm::formatv("tile${0}x{1}${2}.{3}${4}${5}", tile.rows, tile.vectors,
                                   a.rowStride, a.columnStride, b.rowStride, c.rowStride);
  auto define = [&](Code &inside, ValueRange arguments) {
    auto moved = [&](Matrix matrix, Value address) {
      matrix.data = Pointer(inside, address, inside.getF32Type());
      return matrix;
    };
    emitTileProduct(inside, tile, moved(a, arguments[0]), moved(b, arguments[1]),
                    moved(c, arguments[2]), Int(inside, arguments[3]), arguments[4]);
  };
  call(code, name, {a.data, b.data, c.data, depth.in(code), accumulate}, define);
}

void Routines::multiply(Code &code, Tile size, Matrix a, Matrix b, Matrix c, Int::Other depth,
                        bool accumulate) {
  Value adds = code.integer(code.getI1Type(), accumulate ? 1 : 0);
  for (int64_t done = 0; done < size.vectors;) {
    int64_t left = size.vectors - done;
    Tile tile = *llvm::find_if(tiles(), [&](Tile candidate) { return candidate.vectors <= left; });
    code.loop(0, left / tile.vectors, [&](Int panel) {
      Int column = (panel * tile.vectors + done) * lanes;
      auto multiplyRows = [&](Int first, int64_t rows) {
        multiplyTile(code, {rows, tile.vectors}, a.at(first, 0, code), b.at(0, column, code),
                     c.at(first, column, code), depth, adds);
      };
      code.loop(0, size.rows / tile.rows,
                [&](Int number) { multiplyRows(number * tile.rows, tile.rows); });
      if (int64_t rest = size.rows % tile.rows; rest != 0)
        multiplyRows(code.number(size.rows - rest), rest);
    });
    done = size.vectors - left % tile.vectors;
  }
}

/// Each round swaps the off-diagonal blocks of one size, from half the square down to elements.
static void transposeSquare(Code &code, MutableArrayRef<Value> rows) {
  for (int64_t block = lanes / 2; block >= 1; block /= 2) {
    SmallVector<int64_t> upper, lower;
    for (int64_t lane : llvm::seq(lanes)) {
      upper.push_back((lane & block) != 0 ? lanes + lane - block : lane);
      lower.push_back(upper.back() + block);
    }
    for (int64_t row : llvm::seq(lanes)) {
      if ((row & block) != 0)
        continue;
      Value first = rows[row];
      Value second = rows[row + block];
      rows[row] = vector::ShuffleOp::create(code, first, second, upper);
      rows[row + block] = vector::ShuffleOp::create(code, first, second, lower);
    }
  }
}

static void emitTransposition(Code &code, ValueRange arguments) {
  Pointer source(code, arguments[0], code.getF32Type());
  Int sourceStride(code, arguments[1]);
  Int rows(code, arguments[2]);
  Int columns(code, arguments[3]);
  Pointer target(code, arguments[4], code.getF32Type());
  Int targetStride(code, arguments[5]);

  code.loop(0, columns.ceilDiv(lanes), [&](Int square) {
    Int column = square * lanes;
    Value mask = code.firstLanes(columns - column);
    SmallVector<Value> vectors;
    for (int64_t row : llvm::seq(lanes))
      vectors.push_back((source + column + (rows - 1).min(row) * sourceStride).load(mask));
    transposeSquare(code, vectors);
    for (int64_t row : llvm::seq(lanes))
      (target + (column + row) * targetStride).store(vectors[row]);
  });
}

void Routines::transposeRows(Code &code, Matrix source, Int::Other rows, Int::Other columns,
                             Matrix target) {
  call(code, "transpose",
       {source.data, code.number(source.rowStride), rows.in(code), columns.in(code), target.data,
        code.number(target.rowStride)},
       emitTransposition);
}

} // namespace trainc::cpu
