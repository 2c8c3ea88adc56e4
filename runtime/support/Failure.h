#pragma once

#include "runtime/support/Error.h"

namespace trainc::runtime {

/// How a command has failed.
struct Failure {
  int status = exitFailure;
  std::string message;
};

/// Describes the exception that is being handled.
Failure currentFailure();

} // namespace trainc::runtime
