#pragma once

#include "runtime/program/Manifest.h"

#include <span>

namespace trainc::runtime {

/// Writes a safetensors file of examples that the inputs can take. It is the same on every call.
void writeRandomExamples(const std::string &path, std::span<const Input> inputs, int64_t examples);

} // namespace trainc::runtime
