// A model's starting weights.
#pragma once

#include "runtime/checkpoint/DeviceTensor.h"

namespace trainc::runtime {

/// Stored tensors, matched to a model's parameters.
class StartingWeights {
public:
  /// Refuses a tensor that does not fit its parameter, and reports missing and unused ones.
  /// `origin` names the tensors' file or folder in messages.
  StartingWeights(const std::string &origin, TensorSource tensors,
                  std::span<const Parameter> parameters);

  bool coversEveryParameter() const { return isComplete; }
  /// Null for a parameter that has no stored tensor.
  const SourceTensor *find(std::string_view parameter) const;
  /// Of the first values of each tensor, by which ranks find out that their files differ.
  std::string sampleChecksum() const;
  /// Reads only the shard that this rank holds.
  void copyTo(Device &device, int64_t shard) const;

private:
  std::vector<std::pair<DeviceTensor, SourceTensor>> matches;
  bool isComplete = false;
};

} // namespace trainc::runtime
