#include "runtime/train/Program.h"

#include "runtime/program/Slots.h"
#include "runtime/support/Error.h"

#include <cmath>
#include <utility>

namespace trainc::runtime {

struct Program::Phase {
  std::string_view prepare;
  std::string_view compute;
  Slot Input::*slot;
};

template <typename T>
void Program::setControl(std::string_view name, T value) {
  if (auto found = manifest.controls.find(name); found != manifest.controls.end())
    device.writeScalar(found->second.offset, value);
}

float Program::readControl(std::string_view name, float fallback) {
  auto found = manifest.controls.find(name);
  return found == manifest.controls.end() ? fallback
                                          : device.readScalar<float>(found->second.offset);
}

bool Program::hasLaunches(std::string_view entry) const {
  auto found = manifest.entries.find(entry);
  return found != manifest.entries.end() && !found->second.empty();
}

void Program::run(std::string_view entry, int64_t step, int64_t firstExample, int64_t rows) {
  if (!hasLaunches(entry))
    return;
  setControl(control::seed, seed);
  setControl(control::step, step);
  setControl(control::firstExample, firstExample);
  setControl(control::rows, rows);
  device.run(entry);
}

void Program::initialize() { run(entry::init, 0); }

void Program::setLossScale(float scale) { setControl(control::lossScale, scale); }

std::optional<float> Program::lossScale() {
  if (!manifest.controls.contains(control::lossScale))
    return std::nullopt;
  return readControl(control::lossScale, 1);
}

void Program::loadInputs(const Phase &phase, const Dataset &data,
                         std::span<const int64_t> examples) {
  for (size_t input = 0; input < manifest.inputs.size(); ++input) {
    const Slot &slot = manifest.inputs[input].*phase.slot;
    int64_t rowBytes = byteSize(slot) / slot.shape.front();
    row.resize(rowBytes);
    for (int64_t i = 0; i < slot.shape.front(); ++i) {
      // Filler rows repeat the last real one.
      if (i < std::ssize(examples))
        data.read(input, examples[i], row);
      device.write(slot.offset + i * rowBytes, row);
    }
  }
}

void Program::checkIndices(const Dataset &data, std::span<const int64_t> examples, int64_t step) {
  for (const IndexCheck &check : manifest.indexChecks) {
    auto value = device.readScalar<int64_t>(check.offset);
    if (value == IndexCheck::noBadIndex)
      continue;
    std::vector<std::string> numbers;
    for (int64_t example : examples)
      numbers.push_back(std::to_string(example));
    throw InputError("at step ", step, " the model computed the index ", value, " from ",
                     data.path(), " (examples ", abbreviate(numbers),
                     "): ", describeViolation(check.range));
  }
}

std::optional<float> Program::computeLoss(const Phase &phase, const Dataset &data,
                                          const GlobalBatch &batch, int64_t step) {
  auto runOn = [&](std::string_view entry, int64_t microBatch) {
    std::vector<int64_t> examples = batch.examplesOf(microBatch);
    loadInputs(phase, data, examples);
    for (const IndexCheck &check : manifest.indexChecks)
      device.writeScalar(check.offset, IndexCheck::noBadIndex);
    run(entry, step, batch.positionOf(microBatch), std::ssize(examples));
    checkIndices(data, examples, step);
  };
  if (std::exchange(castsAreStale, false))
    run(entry::refresh, step);
  if (hasLaunches(phase.prepare))
    for (int64_t i = 0; i < batch.microBatches(); ++i)
      runOn(phase.prepare, i);

  double sum = 0;
  bool hasTargets = false;
  for (int64_t i = 0; i < batch.microBatches(); ++i) {
    runOn(phase.compute, i);
    sum += readControl(control::loss, NAN);
    hasTargets |= readControl(control::hasTargets, 1) != 0;
  }
  if (!hasTargets)
    return std::nullopt;
  return static_cast<float>(manifest.cutsBatch ? sum
                                               : sum / static_cast<double>(batch.microBatches()));
}

std::optional<float> Program::computeGradients(const Dataset &data, const GlobalBatch &batch,
                                               int64_t step) {
  return computeLoss({entry::prepare, entry::micro, &Input::train}, data, batch, step);
}

std::optional<float> Program::evaluate(const Dataset &data, const GlobalBatch &batch,
                                       int64_t step) {
  return computeLoss({entry::evalPrepare, entry::eval, &Input::eval}, data, batch, step);
}

std::optional<float> Program::update(const UpdateSettings &settings, double learningRate,
                                     const GlobalBatch &batch, int64_t step) {
  auto set = [&](std::string_view name, double value) {
    setControl(name, static_cast<float>(value));
  };
  auto count = static_cast<double>(updates + 1);
  set(control::learningRate, learningRate);
  set(control::decayFactor, 1 - learningRate * settings.weightDecay);
  set(control::maxGradNorm, settings.maxGradNorm > 0 ? settings.maxGradNorm : INFINITY);
  set(control::gradScale, manifest.cutsBatch ? 1 : 1 / static_cast<double>(batch.microBatches()));
  set(control::beta1, settings.beta1);
  set(control::oneMinusBeta1, 1 - settings.beta1);
  set(control::beta2, settings.beta2);
  set(control::oneMinusBeta2, 1 - settings.beta2);
  set(control::epsilon, settings.epsilon);
  set(control::stepSize, learningRate / (1 - std::pow(settings.beta1, count)));
  set(control::varianceCorrection, 1 / std::sqrt(1 - std::pow(settings.beta2, count)));
  run(entry::update, step);
  castsAreStale = true;
  if (readControl(control::skipped, 0) != 0)
    return std::nullopt;
  ++updates;
  return readControl(control::gradNorm, 0);
}

} // namespace trainc::runtime
