#pragma once

#include "runtime/options/Options.h"

namespace trainc::runtime {

/// The options' part of `--help`. Those in `built` are shown as the defaults.
std::string describeOptions(const Options &built = {});

} // namespace trainc::runtime
