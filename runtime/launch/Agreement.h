// The ranks of a job check that they were given the same things.
#pragma once

#include "runtime/options/Options.h"
#include "runtime/program/Manifest.h"
#include "runtime/program/World.h"

namespace trainc::runtime {

struct Fact {
  /// As in `--seed` or `the checksum of --train_file`.
  std::string subject;
  std::string value;
};

/// Every rank calls this at once, with the same subjects. On all of them it throws an `InputError`
/// that lists what the first rank to differ from rank 0 differs in, and ends with `advice`.
void requireAgreement(World &world, std::span<const Fact> facts, std::string_view advice);

/// The same for the program and for the options that decide the result. `codeHash` stands for the
/// kernels and the constants.
void requireSameJob(World &world, const Manifest &manifest, std::string_view codeHash,
                    const Options &options);

} // namespace trainc::runtime
