#pragma once

#include "runtime/checkpoint/DeviceTensor.h"

#include <filesystem>

namespace trainc::runtime {

/// The parameters and buffers.
std::vector<DeviceTensor> modelTensorsOf(const Manifest &manifest);
/// The optimizer's moments and every scale.
std::vector<DeviceTensor> stateTensorsOf(const Manifest &manifest);

/// Whether the folder has a record, whole or not.
bool isCheckpoint(const std::filesystem::path &folder);

/// A checkpoint, open for reading. Its tensors have their whole shapes, however they were saved.
class Checkpoint {
public:
  /// Checks the record, and the size and header of each file. Throws `DamagedCheckpoint`.
  explicit Checkpoint(std::filesystem::path path);

  const std::filesystem::path &path() const { return folder; }
  const CheckpointRecord &record() const { return stored; }
  const TensorSource &model() const { return modelTensors; }

  /// Both read files through, and throw `DamagedCheckpoint`. The first reads those from which the
  /// holder of `shard` would load.
  void verifyFor(const Manifest &manifest, int64_t shard) const;
  void verifyModel() const;

  /// Throws an `InputError` if the checkpoint is of another model.
  void restoreModel(const Manifest &manifest, Device &device, int64_t shard) const;
  /// Throws an `InputError` if the optimizer could not go on from it. Scales start afresh unless
  /// `settings` has the precision that they were found for.
  void restoreState(const Manifest &manifest, const RunSettings &settings, Device &device,
                    int64_t shard) const;

private:
  TensorSource open(const SavedTensors &saved);
  std::shared_ptr<const SafetensorsFile> open(const SavedFile &saved);
  void verify(const MappedFile &file) const;
  std::optional<float> storedScaleOf(const std::string &name) const;
  [[noreturn]] void refuse(const std::string &why) const;

  std::filesystem::path folder;
  CheckpointRecord stored;
  std::map<const MappedFile *, std::string> checksums;
  TensorSource modelTensors;
  TensorSource stateTensors;
};

} // namespace trainc::runtime
