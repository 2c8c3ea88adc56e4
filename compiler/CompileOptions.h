// Everything that the generated program depends on, beside the model's source.
#pragma once

#include "compiler/PrecisionOptions.h"

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace trainc {

enum class Optimizer : uint8_t { AdamW, Sgd };

/// Each has the instructions of those before it.
enum class CpuArch : uint8_t { Avx2, Avx512, Avx512Bf16 };

struct CompileOptions {
  std::string modelPath;
  /// The `-D name=value` pairs.
  std::vector<std::pair<std::string, std::string>> defines;
  int64_t batchSize = 8;
  int64_t evalBatchSize = 8;
  int64_t accumulationSteps = 1;
  /// `--average_tokens_across_devices`: false allows the mean of the micro-batches' losses for a
  /// loss that cannot be cut by examples.
  bool averageTokens = true;
  Optimizer optimizer = Optimizer::AdamW;
  /// Globs over parameter names.
  std::vector<std::string> freeze;
  PrecisionOptions precision;
  CpuArch cpuArch = CpuArch::Avx512;
  /// Becomes `Manifest::buildOptions`.
  std::string buildOptions;
};

} // namespace trainc
