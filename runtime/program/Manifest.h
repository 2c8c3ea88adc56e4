// What the compiler tells the runtime about a program: where things lie, and what to launch.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace trainc::runtime {

enum class ElementType : uint8_t { Bool, I32, I64, F32, BF16, F16 };

/// A dense row-major tensor at a byte offset in the arena. The arena starts as zeros.
struct Slot {
  ElementType type = ElementType::F32;
  std::vector<int64_t> shape;
  int64_t offset = 0;
};

struct Parameter {
  std::string name;
  /// The other member paths of a tied parameter.
  std::vector<std::string> aliases;
  Slot slot;
  /// False where it is frozen, or the loss does not depend on it.
  bool trained = true;
  /// Where set, the slot is f16, and the f32 at this offset is a power of two that the stored
  /// values are multiplied by to give the weights.
  std::optional<int64_t> scaleOffset = std::nullopt;
};

/// The values that an index may take: [0, limit), and `ignored`.
struct IndexRange {
  int64_t limit = 0;
  /// Set where the values are a loss's targets.
  std::optional<int64_t> ignored;
  /// `file:line:column` of the op that uses the index.
  std::string location;
};

/// An input of the model. The first axis of each slot counts examples.
struct Input {
  std::string name;
  Slot train;
  Slot eval;
  /// One for each place where the values are used, unchanged, as indices.
  std::vector<IndexRange> ranges;
};

/// A check of indices that the program computes. An entry point leaves a value outside the
/// range in the i64 at `offset`, or `noBadIndex`. The kernels clamp such an index.
struct IndexCheck {
  static constexpr int64_t noBadIndex = INT64_MIN;
  int64_t offset = 0;
  IndexRange range;
};

/// The names of the scalars that the runtime and the program exchange. A program lists only those
/// that it uses.
namespace control {
// Set before every entry point. All are i64.
inline constexpr std::string_view seed = "seed";
/// The step, from 1.
inline constexpr std::string_view step = "step";
/// The position of the micro-batch's first example in its global batch. The whole validation set
/// is one global batch. Sums start afresh where this is 0.
inline constexpr std::string_view firstExample = "first_example";
/// How many leading rows are real. The others are filler: copies of a real row.
inline constexpr std::string_view rows = "rows";

// Left by `micro` and `eval`. All are f32.
/// This micro-batch's part of the loss; the parts add up to the loss of the global batch. Where
/// `Manifest::cutsBatch` is false it is the micro-batch's own loss, and the runtime takes the mean.
inline constexpr std::string_view loss = "loss";
/// Zero in every micro-batch of a global batch that has no targets, and only then.
inline constexpr std::string_view hasTargets = "has_targets";

// Set before `update`. All are f32; the runtime derives them in f64.
inline constexpr std::string_view learningRate = "learning_rate";
/// 1 - learning rate * weight decay.
inline constexpr std::string_view decayFactor = "decay_factor";
/// Infinity for no clipping.
inline constexpr std::string_view maxGradNorm = "max_grad_norm";
/// 1, or 1 / the step's micro-batches where `Manifest::cutsBatch` is false.
inline constexpr std::string_view gradScale = "grad_scale";
inline constexpr std::string_view beta1 = "beta1";
inline constexpr std::string_view oneMinusBeta1 = "one_minus_beta1";
inline constexpr std::string_view beta2 = "beta2";
inline constexpr std::string_view oneMinusBeta2 = "one_minus_beta2";
inline constexpr std::string_view epsilon = "epsilon";
/// learning rate / (1 - beta1^t), where t counts updates from 1.
inline constexpr std::string_view stepSize = "step_size";
/// 1 / sqrt(1 - beta2^t).
inline constexpr std::string_view varianceCorrection = "variance_correction";

// Left by `update`. All are f32.
/// The norm before clipping.
inline constexpr std::string_view gradNorm = "grad_norm";
/// 1 where the scaled gradients overflowed, and only the loss scale was changed.
inline constexpr std::string_view skipped = "skipped";

/// An f32 that only fp16 programs have. It is set once, before step 1; `update` halves it on an
/// overflow, and doubles it after 2000 steps without one.
inline constexpr std::string_view lossScale = "loss_scale";
} // namespace control

/// The entry points. A step runs `prepare` on each micro-batch, then `micro` on each, then
/// `update`; an evaluation runs `eval_prepare` on each batch, then `eval` on each.
namespace entry {
/// Fills every parameter and its scale from the seed, and touches nothing else.
inline constexpr std::string_view init = "init";
/// Casts the weights. Runs between any change to them (`init`, loading, `update`) and the next
/// `prepare` or `eval_prepare`.
inline constexpr std::string_view refresh = "refresh";
inline constexpr std::string_view prepare = "prepare";
inline constexpr std::string_view micro = "micro";
inline constexpr std::string_view update = "update";
inline constexpr std::string_view evalPrepare = "eval_prepare";
inline constexpr std::string_view eval = "eval";
} // namespace entry

struct Argument {
  /// Whether `offset` is into the constants rather than the arena.
  bool constant = false;
  int64_t offset = 0;
};

struct Kernel {
  std::string name;
  int64_t tasks = 1;
  /// The fewest tasks that are worth a thread.
  int64_t grain = 1;
};

struct Launch {
  /// An index into `Manifest::kernels` and `trainc_kernels`.
  int64_t kernel = 0;
  std::vector<Argument> arguments;
};

struct Manifest {
  std::string modelName;
  /// The options given to `trainc build`, which the compiler passes on unread.
  std::string buildOptions;
  /// `avx2` (x86-64-v3), `avx512` (x86-64-v4) or `avx512_bf16` (that, with bf16 dot products).
  std::string cpuArch;
  /// One line that says what is held in which format.
  std::string precision;
  /// Printed whenever the program starts.
  std::vector<std::string> warnings;
  int64_t arenaBytes = 0;
  /// The front of the arena, with every slot, scale and index check, and all else that outlives an
  /// entry point. The rest holds temporaries.
  int64_t stateBytes = 0;
  /// For each thread.
  int64_t scratchBytes = 0;
  /// False where the loss cannot be cut by examples. Such a program takes no filler rows.
  bool cutsBatch = true;
  std::vector<Parameter> parameters;
  std::vector<Input> inputs;
  std::vector<IndexCheck> indexChecks;
  std::map<std::string, Slot, std::less<>> controls;
  std::vector<Kernel> kernels;
  /// An entry point's launches run in order. One that has none may be left out.
  std::map<std::string, std::vector<Launch>, std::less<>> entries;
};

std::string serializeManifest(const Manifest &manifest);
Manifest parseManifest(std::string_view json);

} // namespace trainc::runtime
