#pragma once

#include "runtime/data/Dataset.h"
#include "runtime/data/Sampler.h"
#include "runtime/program/Device.h"
#include "runtime/program/World.h"

namespace trainc::runtime {

struct UpdateSettings {
  double weightDecay = 0;
  /// 0 or less for no clipping.
  double maxGradNorm = 0;
  double beta1 = 0;
  double beta2 = 0;
  double epsilon = 0;
};

/// The same on every rank.
struct StepResult {
  /// Nothing where the step has no targets; such a step changes no state. After a loss that is not
  /// finite, the state must not be saved.
  std::optional<float> loss;
  /// Before clipping. Nothing without a finite loss, or where the gradients overflowed
  /// under the loss scale. After a norm that is not finite, the state must not be saved.
  std::optional<float> gradNorm;
  /// The one that was used. Only an fp16 program has one.
  std::optional<float> lossScale;
};

/// Drives a compiled program on a device, by the protocol of Names.h. Every rank makes the same
/// calls with the same global batch, and computes its micro-batches `rank`, `rank + ranks`, ...
class Program {
public:
  Program(const Manifest &manifest, Device &device, World &world, int64_t seed);

  void initialize();

  /// Only an fp16 program has a loss scale.
  void setLossScale(float scale);
  std::optional<float> lossScale();

  /// Adam's count, which neither a skipped step nor one without targets advances.
  int64_t updateCount() const { return updates; }
  void setUpdateCount(int64_t count) { updates = count; }

  /// Sums the gradients of `batch` and applies them. Where the model computes a bad index, every
  /// rank throws the same `InputError`, and the state must not be saved.
  StepResult trainStep(const Dataset &data, const GlobalBatch &batch, int64_t step,
                       const UpdateSettings &settings, double learningRate);

  /// The loss with dropout off; nothing where there are no targets.
  std::optional<float> evaluate(const Dataset &data, const GlobalBatch &batch, int64_t step);

private:
  struct Pass;
  class Report;

  /// Launches the pass's entry points on this rank's micro-batches, and waits for nothing.
  void launch(const Pass &pass);
  void launchUpdate(const Pass &pass, const UpdateSettings &settings, double learningRate);
  void loadInputs(const Pass &pass, std::span<const int64_t> examples);
  void run(std::string_view entry, int64_t step);
  bool hasLaunches(std::string_view entry) const;

  /// Waits for the device, and gives each rank's answers to what has been asked since the last
  /// time.
  std::vector<Report> gatherReports();
  /// Takes from the reports what `launch` asked for.
  std::optional<float> takeLoss(const Pass &pass, std::span<Report> reports) const;
  void checkIndices(const Pass &pass, int64_t microBatch, Report &report) const;

  /// Sets a control that the program never changes. A program lists only those that it uses.
  template <typename T>
  void setControl(std::string_view name, T value);
  void askForControl(std::string_view name);
  std::optional<float> takeControl(std::string_view name, Report &report) const;

  const Manifest &manifest;
  Device &device;
  World &world;
  int64_t updates = 0;
  bool castsAreStale = true;
  /// The bits that `setControl` has left at each offset, so that they are not sent again.
  std::map<int64_t, uint64_t> controlBits;
  std::vector<std::byte> inputBytes;
};

} // namespace trainc::runtime
