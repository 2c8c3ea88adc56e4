// Continues a text with a program that has the entry point `logits`.
#pragma once

#include "runtime/program/Device.h"
#include "runtime/program/Manifest.h"
#include "runtime/program/Sampling.h"
#include "runtime/sample/Settings.h"
#include "runtime/tokenizer/Tokenizer.h"

namespace trainc::runtime {

/// The `--max_length` for a Hugging Face model: enough for the whole sample, if the model allows.
int64_t lengthForSample(const Origin &origin, const SampleSettings &settings);

/// Draws a token. `chance` is uniform in [0, 1).
TokenId drawToken(std::span<const float> logits, const SampleSettings &settings, double chance);

/// Prints the prompt, and then each token as it is drawn.
void sample(const Manifest &manifest, Device &device, const Options &options,
            const SampleSettings &settings);

} // namespace trainc::runtime
