#pragma once

#include "runtime/files/TensorSource.h"

namespace trainc::runtime {

/// The tensors of a safetensors file, or the weights of a checkpoint.
TensorSource openWeights(const std::string &path);

/// Throws an `InputError` unless `path` is of a kind that `openWeights` takes.
void requireWeights(const std::string &path);

} // namespace trainc::runtime
