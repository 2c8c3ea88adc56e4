#pragma once

#include "compiler/CompileOptions.h"
#include "runtime/options/Options.h"

namespace trainc::driver {

/// `embedded` holds the result of `resolveProgramOptions`, and becomes the binary's defaults.
CompileOptions toCompileOptions(const std::string &model, const runtime::Options &embedded);

} // namespace trainc::driver
