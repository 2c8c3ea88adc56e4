#include "compiler/cpu/Routines.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace trainc::cpu {

ArrayRef<Tile> Routines::tiles() const {
  // 24 of 32 registers hold sums; with AVX2, where a vector takes two, 12 of 16.
  static constexpr std::array<Tile, 4> avx512{{{6, 4}, {8, 3}, {12, 2}, {12, 1}}};
  static constexpr std::array<Tile, 1> avx2{{{6, 1}}};
  return arch == CpuArch::Avx2 ? ArrayRef<Tile>(avx2) : ArrayRef<Tile>(avx512);
}

void Routines::call(Code &code, StringRef name, ValueRange arguments, Body body) {
  auto routine = symbols.lookup<func::FuncOp>(name);
  if (!routine) {
    routine = func::FuncOp::create(code.getLoc(), name, code.getFunctionType(arguments, {}));
    routine.setPrivate();
    symbols.insert(routine);
    CpuCode inside(code.getLoc());
    inside.setInsertionPointToStart(routine.addEntryBlock());
    body(inside, routine.getArguments());
    func::ReturnOp::create(inside);
  }
  func::CallOp::create(code, routine, arguments);
}

static Value multiplyAdd(Code &code, Words words, Value left, Value right, Value sum) {
  if (words == Words::Floats)
    return code.fma(left, right, sum);
  auto pairs = [&](Value vector) -> Value {
    return LLVM::BitcastOp::create(code, VectorType::get(2 * lanes, code.getBF16Type()), vector);
  };
  return LLVM::CallIntrinsicOp::create(code, sum.getType(), code.getStringAttr(bf16DotProduct),
                                       ValueRange{sum, pairs(left), pairs(right)})
      .getResult(0);
}

static void emitTileProduct(Code &code, Tile tile, Matrix a, Matrix b, Matrix c, Int depth,
                            Value accumulate, Words words) {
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
        next.push_back(multiplyAdd(code, words, left, vector, partial[next.size()]));
    }
    return next;
  });
  for (auto [place, sum] : llvm::zip(places, sums))
    place.store(sum);
}

void Routines::multiplyTile(Code &code, Tile tile, Matrix a, Matrix b, Matrix c, Int::Other depth,
                            Value accumulate, Words words) {
  std::string name =
      llvm::formatv("tile${0}x{1}x{2}${3}.{4}${5}${6}", tile.rows, tile.vectors, elementsIn(words),
                    a.rowStride, a.columnStride, b.rowStride, c.rowStride);
  auto define = [&](Code &inside, ValueRange arguments) {
    auto moved = [&](Matrix matrix, Value address) {
      matrix.data = Pointer(inside, address, inside.getF32Type());
      return matrix;
    };
    emitTileProduct(inside, tile, moved(a, arguments[0]), moved(b, arguments[1]),
                    moved(c, arguments[2]), Int(inside, arguments[3]), arguments[4], words);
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

} // namespace trainc::cpu
