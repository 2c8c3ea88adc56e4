// What a checkpoint holds beside its tensors. docs/checkpoints.md describes the stored form.
#pragma once

#include "runtime/data/Sampler.h"
#include "runtime/support/Error.h"

#include <map>
#include <optional>

namespace trainc::runtime {

inline constexpr std::string_view recordFileName = "checkpoint.json";

/// A checkpoint that is not as it was written. The message names the file and the fault.
class DamagedCheckpoint : public InputError {
public:
  using InputError::InputError;
};

/// How far a run has come.
struct Position {
  int64_t step = 0;
  /// Adam's count.
  int64_t updates = 0;
  /// These do not advance the schedule.
  int64_t skippedSteps = 0;
  int64_t stepsWithoutTargets = 0;
  /// Of the next step.
  DataPosition data;
  /// The steps done, less those that reading so far would have taken at this global batch.
  int64_t stepOffset = 0;
  std::optional<float> lossScale;
  /// Whether the evaluation of this step, if one is due, is still to come.
  bool owesEvaluation = false;
  /// The saved step with the lowest evaluation loss, where that is tracked; else 0.
  int64_t bestStep = 0;
  float bestLoss = 0;

  void considerForBest(std::optional<float> evalLoss) {
    if (evalLoss && (bestStep == 0 || *evalLoss < bestLoss)) {
      bestStep = step;
      bestLoss = *evalLoss;
    }
  }
};

/// The settings that a resumed run compares with its own.
struct RunSettings {
  std::string optimizer;
  /// As flags.
  std::string precision;
  int64_t globalBatch = 0;
  int64_t examples = 0;
  /// A checksum of a sample of the training file.
  std::string dataChecksum;
  int64_t seed = 0;
  /// None for the file's order.
  std::optional<int64_t> orderSeed;
  /// None without LoRA. No tensor shows it, yet the adapters mean another model under another one.
  std::optional<double> loraAlpha;
};

/// A safetensors file. Its header has a checksum of its own, as every rank reads all headers, but
/// only the data that it needs.
struct SavedFile {
  std::string name;
  int64_t bytes = 0;
  int64_t headerBytes = 0;
  std::string headerChecksum;
  std::string checksum;
};

/// Named tensors. One that is in several files is the runs that they hold, in order.
struct SavedTensors {
  std::vector<SavedFile> files;
  /// The whole shapes of those that are stored flat.
  std::map<std::string, std::vector<int64_t>> shapes;
};

struct CheckpointRecord {
  Position position;
  RunSettings settings;
  SavedTensors model;
  /// No files under `--save_only_model`.
  SavedTensors state;
};

std::string serializeRecord(const CheckpointRecord &record);
/// Throws `DamagedCheckpoint`, or a plain `InputError` for a later version of the format.
CheckpointRecord parseRecord(std::string_view text, const std::string &path);

/// For sending them between ranks.
std::string serializeFiles(const std::vector<SavedFile> &files);
std::vector<SavedFile> parseFiles(std::string_view text);

} // namespace trainc::runtime
