#include "compiler/cpu/Packing.h"

#include "compiler/codegen/Index.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace trainc::cpu {

void Packer::forVectors(Int count, int64_t step, VectorBody body) {
  Int whole = count / step;
  code.loop(0, whole, [&](Int vector) { body(vector, std::nullopt); });
  Int left = count % step;
  code.when(left.isAbove(0), [&] { body(whole, left); });
}

/// Both hold values of bf16, so their low 16 bits are zeros.
Value Packer::joinHalves(Value low, Value high) {
  Type bits = code.vectorOf(code.getI32Type());
  Value shifted = arith::ShRUIOp::create(code, arith::BitcastOp::create(code, bits, low),
                                         code.integer(bits, 16));
  Value word = arith::OrIOp::create(code, shifted, arith::BitcastOp::create(code, bits, high));
  return arith::BitcastOp::create(code, low.getType(), word);
}

Value Packer::loadWords(Pointer source, std::optional<Int> left) {
  auto load = [&](int64_t first) {
    return (source + first).load(left ? code.firstLanes(*left - first) : Value());
  };
  if (words == Words::Floats)
    return load(0);
  if (!left && source.getElement().isBF16())
    return source.loadWords();

  Value front = load(0);
  Value back = load(lanes);
  auto everyOther = [&](int64_t first) -> Value {
    auto picks =
        llvm::map_to_vector(llvm::seq(lanes), [&](int64_t lane) { return first + 2 * lane; });
    return vector::ShuffleOp::create(code, front, back, picks);
  };
  Value even = everyOther(0);
  return joinHalves(even, everyOther(1));
}

void Packer::copy(Matrix source, Int::Other rows, Int::Other depth, Matrix target) {
  int64_t step = lanes * elementsIn(words);
  code.loop(0, rows, [&](Int row) {
    forVectors(depth.in(code), step, [&](Int vector, std::optional<Int> left) {
      Value values = loadWords(source.at(row, vector * step, code).data, left);
      target.at(row, vector * lanes, code).data.store(values);
    });
  });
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

/// The body of the routine that transposes up to `lanes` contiguous rows.
void Packer::transposeStrip(ValueRange arguments, Type element) {
  Pointer source(code, arguments[0], element);
  Int sourceStride(code, arguments[1]);
  Int lastRow = Int(code, arguments[2]) - 1;
  Int depth(code, arguments[3]);
  Pointer target(code, arguments[4], code.getF32Type());
  Int targetStride(code, arguments[5]);

  int64_t step = lanes * elementsIn(words);
  auto rowAt = [&](Int row, Int square) {
    return source + (lastRow.min(row) * sourceStride + square * step);
  };
  auto wordsAt = [&](Int::Other row, Int square) {
    return target + (square * lanes + row) * targetStride;
  };
  auto finish = [&](SmallVector<Value> vectors, Int square) {
    transposeSquare(code, vectors);
    for (int64_t row : llvm::seq(lanes))
      wordsAt(row, square).store(vectors[row]);
  };
  forVectors(depth, step, [&](Int square, std::optional<Int> left) {
    // Masked loads are long on some processors, so a loop stages the last square in its target.
    if (left)
      code.loop(0, lanes,
                [&](Int row) { wordsAt(row, square).store(loadWords(rowAt(row, square), left)); });
    auto load = [&](int64_t row) {
      return left ? wordsAt(row, square).load()
                  : loadWords(rowAt(code.number(row), square), std::nullopt);
    };
    finish(llvm::map_to_vector(llvm::seq(lanes), load), square);
  });
}

/// For a source whose columns are the contiguous direction, or that has none.
void Packer::copyColumns(Matrix source, Int rows, Int depth, function_ref<Matrix(Int)> target) {
  Value offsets = code.splat((Index::lane(lanes) * source.rowStride).materialize(code));
  code.loop(0, depth.ceilDiv(elementsIn(words)), [&](Int word) {
    forVectors(rows, lanes, [&](Int vector, std::optional<Int> left) {
      auto load = [&](Int column) {
        Pointer from = source.at(vector * lanes, column, code).data;
        Value mask = left ? code.firstLanes(*left) : Value();
        return source.rowStride == 1 ? from.load(mask) : from.gather(offsets, mask);
      };
      Value values = load(word * elementsIn(words));
      if (words == Words::Bf16Pairs) {
        Int next = word * 2 + 1;
        values = joinHalves(
            values, code.select(next.isBelow(depth), load(next.min(depth - 1)), code.floats(0)));
      }
      target(vector).at(word, 0, code).data.store(values);
    });
  });
}

void Packer::transpose(Matrix source, Int::Other rows, Int::Other depth,
                       function_ref<Matrix(Int)> target) {
  if (source.columnStride != 1 || source.rowStride == 1)
    return copyColumns(source, rows.in(code), depth.in(code), target);

  Type element = source.data.getElement();
  std::string name = llvm::formatv("transpose${0}x{1}", element, elementsIn(words));
  code.loop(0, rows.in(code).ceilDiv(lanes), [&](Int vector) {
    Int row = vector * lanes;
    Matrix to = target(vector);
    routines.call(code, name,
                  {source.at(row, 0, code).data, code.number(source.rowStride),
                   (rows.in(code)-row).min(lanes), depth.in(code), to.data,
                   code.number(to.rowStride)},
                  [&](Code &inside, ValueRange arguments) {
                    Packer(inside, routines, words).transposeStrip(arguments, element);
                  });
  });
}

} // namespace trainc::cpu
