#pragma once

#include <span>
#include <string>

namespace trainc::driver {

/// Runs the `trainc` command on the words after its name, and returns the exit status.
/// `trainc run` does not return: the process becomes the training binary.
int runTrainc(std::span<const std::string> words);

} // namespace trainc::driver
