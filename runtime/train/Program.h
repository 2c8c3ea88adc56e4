#pragma once

#include "runtime/data/Dataset.h"
#include "runtime/data/Sampler.h"
#include "runtime/program/Device.h"

namespace trainc::runtime {

struct UpdateSettings {
  double weightDecay = 0;
  /// 0 or less for no clipping.
  double maxGradNorm = 0;
  double beta1 = 0;
  double beta2 = 0;
  double epsilon = 0;
};

/// Drives a compiled program on a device, by the protocol of Manifest.h.
class Program {
public:
  Program(const Manifest &manifest, Device &device, int64_t seed)
      : manifest(manifest), device(device), seed(seed) {}

  void initialize();

  /// Only an fp16 program has a loss scale.
  void setLossScale(float scale);
  std::optional<float> lossScale();

  /// Sums the gradients of a step, and returns its loss; nothing where it has no targets.
  std::optional<float> computeGradients(const Dataset &data, const GlobalBatch &batch,
                                        int64_t step);

  /// Applies the gradients of `batch`, and returns their norm before clipping; nothing where they
  /// overflowed under the loss scale, and the step was skipped.
  std::optional<float> update(const UpdateSettings &settings, double learningRate,
                              const GlobalBatch &batch, int64_t step);

  /// The loss with dropout off; nothing where there are no targets.
  std::optional<float> evaluate(const Dataset &data, const GlobalBatch &batch, int64_t step);

private:
  struct Phase;

  std::optional<float> computeLoss(const Phase &phase, const Dataset &data,
                                   const GlobalBatch &batch, int64_t step);
  bool hasLaunches(std::string_view entry) const;
  void run(std::string_view entry, int64_t step, int64_t firstExample = 0, int64_t rows = 0);
  void loadInputs(const Phase &phase, const Dataset &data, std::span<const int64_t> examples);
  void checkIndices(const Dataset &data, std::span<const int64_t> examples, int64_t step);

  /// A program lists only the controls that it uses.
  template <typename T>
  void setControl(std::string_view name, T value);
  float readControl(std::string_view name, float fallback);

  const Manifest &manifest;
  Device &device;
  int64_t seed;
  /// Adam's count, which neither a skipped step nor one without targets advances.
  int64_t updates = 0;
  bool castsAreStale = true;
  std::vector<std::byte> row;
};

} // namespace trainc::runtime
