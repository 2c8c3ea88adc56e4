// The options that a binary carries from the command that built it.
#pragma once

#include "runtime/options/Options.h"

namespace trainc::runtime {

/// Every option that changes the program, with `auto` resolved and in one spelling, so that equal
/// programs have equal options.
Options resolveProgramOptions(const Options &options);

Options withoutProgramOptions(Options options);

/// The options that change the program, resolved, and the others as they were given.
Options resolveBuildOptions(const Options &options);

/// The text of `Manifest::buildOptions`.
std::string serializeOptions(const Options &options);
Options deserializeOptions(std::string_view text);

/// Lays what a binary was given over what it was built with. Refuses a change to the program.
Options applyToBuild(const Options &built, const Options &given);

} // namespace trainc::runtime
