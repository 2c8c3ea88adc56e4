// Which numbers are held in which format. The driver has resolved every default and contradiction.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace trainc {

enum class FloatFormat : uint8_t { F32, Bf16, F16 };

enum class Fp8Recipe : uint8_t { Tensorwise, Rowwise, RowwiseWithGwHp, Delayed, Blockwise };

/// How much of a converted weight's state is narrow.
enum class MsampLevel : uint8_t {
  None,
  /// The weight in f16 and its gradient in E4M3, each with a scale.
  O1,
  /// Also Adam's moments, in E4M3 and f16.
  O2,
};

struct Fp8Options {
  Fp8Recipe recipe = Fp8Recipe::Tensorwise;
  /// Whether output gradients are E5M2; all else is E4M3.
  bool hybrid = true;

  // For the delayed recipe.
  /// The scale follows the largest amax of this many steps; 1 is the algorithm `most_recent`.
  int64_t historyLength = 1;
  int64_t margin = 0;
  int64_t interval = 1;

  // The products that stay in bf16.
  bool wideForward = false;
  bool wideInputGrad = false;
  bool wideWeightGrad = false;
  bool wideEvaluation = false;
  /// `--fp8_exclude auto`: the first and the last linear layer.
  bool excludeEnds = true;
  /// Globs over the names of layers and their weights.
  std::vector<std::string> exclude;

  MsampLevel msamp = MsampLevel::None;
};

struct PrecisionOptions {
  /// The operands of products. It is bf16 under FP8.
  FloatFormat compute = FloatFormat::F32;
  std::optional<Fp8Options> fp8;
  /// Weights, gradient sums and optimizer state: f32 or bf16.
  FloatFormat master = FloatFormat::F32;
  /// Whether every parameter is rounded to `compute` before use, as `--param_dtype` asks.
  bool castParameters = false;
  /// What the tensors that the model lists as numbers are rounded to.
  FloatFormat buffers = FloatFormat::F32;
};

} // namespace trainc
