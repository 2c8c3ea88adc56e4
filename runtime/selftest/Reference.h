#pragma once

#include "runtime/options/Options.h"

namespace trainc::runtime {

/// Runs a binary of one rank to its end, whatever launcher started this process. Its messages go to
/// `logPath`, and into the `RunError` or `InputError` if it fails.
void runReference(const std::string &binary, Options options, const std::string &logPath);

} // namespace trainc::runtime
