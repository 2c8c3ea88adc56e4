#pragma once

#include "runtime/options/Options.h"
#include "runtime/program/Device.h"
#include "runtime/program/Manifest.h"
#include "runtime/program/World.h"

namespace trainc::runtime {

/// The seed of the training examples' order; none for the file's own.
std::optional<int64_t> orderSeedOf(const Options &options);

/// Finds the mistakes that need no program: missing files, and options that lack one another.
void checkTrainingOptions(const Options &options);

/// Runs a whole training, and leaves its results in `output_dir`. Gives the exit status: 0, or
/// 128 plus the number of the signal that stopped it.
int train(const Manifest &manifest, Device &device, World &world, const Options &options);

} // namespace trainc::runtime
