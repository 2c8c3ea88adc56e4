// Computes an 8-bit matrix a tile at a time, and stores its transpose by way of shared memory, so
// that both the loads and the stores of a warp are consecutive.
#include "compiler/cuda/KernelEmitter.h"

using namespace mlir;
using namespace trainc;
using namespace trainc::cuda;
using namespace trainc::nn;

namespace {

// A thread computes a patch of `wordBytes` rows and `mostLanes` columns, and so a word of each
// column. It then stores pieces of `pieceWords` words.
constexpr int64_t wordBytes = 4;
constexpr int64_t pieceWords = 4;
constexpr int64_t pieceBytes = wordBytes * pieceWords;
constexpr int64_t patchesAcross = 16;
constexpr int64_t patchesDown = blockThreads / patchesAcross;
constexpr int64_t tileColumns = patchesAcross * mostLanes;
constexpr int64_t piecesDown = patchesDown / pieceWords;
/// The words from one column to the next in shared memory. It is odd, to spread them over the
/// banks.
constexpr int64_t columnStride = patchesDown + 1;

class Tiles {
public:
  Tiles(KernelEmitter &kernel, fp8::TransposeOp op)
      : kernel(kernel), code(kernel.code), op(op), rows(shapeOf(op)[1]), columns(shapeOf(op)[0]),
        tilesAcross(llvm::divideCeilSigned(columns, tileColumns)),
        tilesDown(llvm::divideCeilSigned(rows, patchesDown * wordBytes)),
        tileRow(kernel.block / tilesAcross), tileColumn(kernel.block % tilesAcross),
        shared(code.allocateShared(tileColumns * columnStride, code.getI32Type())) {}

  runtime::Grid emit() {
    computePatch();
    code.barrier();
    for (int64_t first = 0; first < tileColumns * piecesDown; first += blockThreads)
      storePiece(kernel.thread + first);
    return {tilesAcross * tilesDown, blockThreads};
  }

private:
  void computePatch() {
    Evaluator &evaluator = kernel.evaluator;
    code.setLanes(mostLanes);
    Int down = kernel.thread / patchesAcross;
    Int across = kernel.thread % patchesAcross;
    Share row(tileRow * patchesDown + down, rows / wordBytes, tilesDown * patchesDown);
    Share column(tileColumn * patchesAcross + across, columns / mostLanes,
                 tilesAcross * patchesAcross);

    code.onlyIf(code.both(row.isReal, column.isReal), [&] {
      Evaluator::Scope scope(evaluator);
      Code::Values patch;
      for (int64_t i : llvm::seq(wordBytes)) {
        Index at = (row.index * wordBytes + i) * columns + column.index * mostLanes +
                   Index::lane(mostLanes);
        Value values = code.splat(evaluator.evaluate(op.getInput(), at));
        patch.push_back(code.encode(values, elementTypeOf(op)));
        for (auto [result, address] : llvm::zip(kernel.results(), kernel.outputs))
          if (result != op)
            evaluator.store(address, at, evaluator.evaluate(result, at));
      }
      for (int64_t lane : llvm::seq(mostLanes))
        (shared + ((across * mostLanes + lane) * columnStride + down)).store(wordOf(patch, lane));
    });
  }

  Value wordOf(ValueRange patch, int64_t lane) {
    auto bytes = llvm::map_to_vector(
        patch, [&](Value row) -> Value { return vector::ExtractOp::create(code, row, lane); });
    auto type = VectorType::get(wordBytes, code.getI8Type());
    return LLVM::BitcastOp::create(code, code.getI32Type(),
                                   vector::FromElementsOp::create(code, type, bytes));
  }

  void storePiece(Int number) {
    Int across = number / piecesDown;
    Int down = number % piecesDown;
    Int column = tileColumn * tileColumns + across;
    Int row = (tileRow * piecesDown + down) * pieceBytes;
    code.when(code.both(column.isBelow(columns), row.isBelow(rows)), [&] {
      Code::Values words;
      for (int64_t word : llvm::seq(pieceWords))
        words.push_back((shared + (across * columnStride + down * pieceWords + word)).loadScalar());
      auto type = VectorType::get(pieceWords, code.getI32Type());
      Pointer output = kernel.outputs.front().advance(column * rows + row, pieceBytes);
      LLVM::StoreOp::create(code, vector::FromElementsOp::create(code, type, words), output,
                            output.alignmentInBytes());
    });
  }

  KernelEmitter &kernel;
  CudaCode &code;
  fp8::TransposeOp op;
  /// Of the input. Both are multiples of 16.
  int64_t rows, columns;
  int64_t tilesAcross, tilesDown;
  Int tileRow, tileColumn;
  Pointer shared;
};

} // namespace

runtime::Grid trainc::cuda::emitTransposeKernel(KernelEmitter &kernel, fp8::TransposeOp op) {
  return Tiles(kernel, op).emit();
}
