// The two ways in which a command fails, and the exit status of each.
#pragma once

#include "runtime/support/Text.h"

#include <functional>
#include <stdexcept>

namespace trainc::runtime {

inline constexpr int exitFailure = 1;
inline constexpr int exitBadInput = 2;

/// A mistake in the usage, the config or the data. Each line of the message is one mistake.
class InputError : public std::runtime_error {
public:
  template <typename... Parts>
  explicit InputError(const Parts &...parts) : std::runtime_error(concat(parts...)) {}
};

/// A failure while running.
class RunError : public std::runtime_error {
public:
  template <typename... Parts>
  explicit RunError(const Parts &...parts) : std::runtime_error(concat(parts...)) {}
};

/// Describes `errno`.
std::string systemError();

/// Runs a command's body, and turns what it throws into a message and an exit status.
int runCommand(const std::function<int()> &body);

} // namespace trainc::runtime
