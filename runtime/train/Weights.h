// Moves parameters between safetensors files and the arena.
#pragma once

#include "runtime/files/Safetensors.h"
#include "runtime/program/Device.h"
#include "runtime/program/Manifest.h"

namespace trainc::runtime {

/// The file of `--init_from`, matched to a model's parameters.
class StartingWeights {
public:
  /// Refuses a tensor that does not fit its parameter, and reports missing and unused ones.
  StartingWeights(const std::string &path, std::span<const Parameter> parameters);

  bool coversEveryParameter() const { return isComplete; }
  void copyTo(Device &device) const;

private:
  /// The tensor under any of the parameter's names, or null.
  const StoredTensor *match(const Parameter &parameter, std::vector<std::string> &unused) const;
  bool equal(const StoredArray &first, const StoredArray &second) const;
  void copy(const StoredArray &values, const Parameter &parameter, Device &device) const;

  SafetensorsFile file;
  std::vector<std::pair<const Parameter *, const StoredTensor *>> matches;
  bool isComplete = false;
};

void saveWeights(const std::string &path, std::span<const Parameter> parameters, Device &device);

} // namespace trainc::runtime
