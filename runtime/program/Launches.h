// What an entry point is made of: generated kernels, library calls, collectives and copies.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace trainc::runtime {

enum class ElementType : uint8_t { Bool, I32, I64, F32, BF16, F16, E4M3, E5M2 };

enum class Space : uint8_t {
  /// The device's memory.
  Arena,
  /// Read-only tensors from the binary, which a GPU holds a copy of.
  Constants,
  /// Page-locked host memory, for what is offloaded from a GPU. Only a `Copy` may name it.
  Host,
};

/// Each space starts at a multiple of 256 bytes.
struct Argument {
  Space space = Space::Arena;
  int64_t offset = 0;
};

/// A generated GPU kernel of the same name in `trainc_cuda_image`. Its parameters are the addresses
/// of the arguments. The grid and the blocks have one axis, and all shared memory is static.
struct Grid {
  int64_t blocks = 1;
  int64_t threads = 1;
};

/// How the scales of an 8-bit operand with `outer` rows of `k` elements lie in memory. They are
/// f32, and multiply the operand.
enum class Scaling : uint8_t {
  None,
  Tensor,
  /// `[outer]`.
  Row,
  /// `[k / 128, outer]`.
  Block1x128,
  /// `[outer / 128, k / 128]`, with each row padded to a multiple of 4.
  Block128x128,
};

/// Strides count elements.
struct Matrix {
  ElementType type = ElementType::F32;
  /// Whether memory holds the row-major transpose.
  bool transposed = false;
  /// From one row in memory to the next.
  int64_t rowStride = 0;
  int64_t batchStride = 0;
  Scaling scaling = Scaling::None;
};

/// `result[m, n] = lhs[m, k] rhs[k, n] + bias[n] + addend[m, n]` for each of `batches`, summed in
/// f32 and rounded once. The arguments are `lhs`, `rhs`, their two scales if they are 8-bit, `bias`
/// and `addend` if there are any, and `result`.
struct Gemm {
  int64_t batches = 1;
  int64_t m = 0;
  int64_t n = 0;
  int64_t k = 0;
  Matrix lhs;
  /// An 8-bit `rhs` is transposed, and its `lhs` is not.
  Matrix rhs;
  /// Never transposed.
  Matrix result;
  std::optional<ElementType> bias = std::nullopt;
  /// The addend is laid out as the result, and may be the same memory.
  bool hasAddend = false;
  /// Whether f32 operands may be rounded to TF32.
  bool tf32 = false;
  /// Whether the sums of 8-bit products may skip their promotion to f32.
  bool fastAccumulation = false;
};

/// Of a tensor `[examples, positions, heads, width]`, in elements. The last stride is 1.
struct HeadStrides {
  int64_t example = 0;
  int64_t position = 0;
  int64_t head = 0;
};

/// 16-bit attention. Forward, the arguments are `query`, `key`, `value`, `result`, `statistics`.
/// Backward, they are `query`, `key`, `value`, `result`, `resultGrad`, `statistics`, `queryGrad`,
/// `keyGrad`, `valueGrad`. The statistics are f32, packed as `[examples, heads, queries]`, and mean
/// something to the backward call alone.
struct Attention {
  bool backward = false;
  ElementType type = ElementType::BF16;
  int64_t examples = 0;
  int64_t heads = 0;
  int64_t keyHeads = 0;
  int64_t queries = 0;
  int64_t keys = 0;
  int64_t width = 0;
  int64_t valueWidth = 0;
  double scale = 1;
  /// Query `i` sees no key after `i`.
  bool causal = false;
  /// Query `i` sees no key before `i - before`. Only causal attention has it.
  std::optional<int64_t> before = std::nullopt;
  /// For each argument but the statistics.
  std::vector<HeadStrides> strides;
};

/// The ranks that take part in a collective, in ascending order. See `Mesh`.
enum class Group : uint8_t {
  All,
  /// Those that together hold one replica.
  Shard,
  /// Those that hold the same shard.
  Replica,
};

/// One exchange of several tensors. The arguments are the inputs of the parts, then their outputs.
struct Collective {
  enum class Kind : uint8_t {
    /// `count` elements in, and those of every rank out. The input may be its place in the output.
    AllGather,
    /// `count` elements for each rank in, and the reduction of this rank's out.
    ReduceScatter,
    /// `count` elements in and out, perhaps in place.
    AllReduce,
    /// `count` elements for each rank in, and `count` from each out.
    AllToAll,
  };
  enum class Reduction : uint8_t { Sum, Max };
  struct Part {
    /// Only F32, BF16 and F16 are reduced, and a maximum never meets a NaN.
    ElementType type = ElementType::F32;
    int64_t count = 0;
  };

  Kind kind = Kind::AllReduce;
  Group group = Group::All;
  Reduction reduction = Reduction::Sum;
  std::vector<Part> parts;
};

/// From the first argument to the second.
struct Copy {
  int64_t bytes = 0;
};

/// At most one of the optional members is set. With none it is generated CPU code.
struct Kernel {
  std::string name;
  int64_t tasks = 1;
  /// The fewest tasks that are worth a thread.
  int64_t grain = 1;
  std::optional<Grid> grid = std::nullopt;
  std::optional<Gemm> gemm = std::nullopt;
  std::optional<Attention> attention = std::nullopt;
  std::optional<Collective> collective = std::nullopt;
  std::optional<Copy> copy = std::nullopt;
};

/// Collectives are on `Communication`, copies on `Transfer`, and all else on `Compute`.
enum class Stream : uint8_t { Compute, Communication, Transfer };

/// The launches of one stream run in order, and an entry point ends when all its streams have.
/// Running all of them one after another, as they are listed, is also right.
struct Launch {
  /// An index into `Manifest::kernels` and `trainc_kernels`.
  int64_t kernel = 0;
  std::vector<Argument> arguments;
  Stream stream = Stream::Compute;
  /// The earlier launches of this entry point, on other streams, that must have ended first.
  std::vector<int64_t> waits = {};
};

} // namespace trainc::runtime
