#pragma once

#include "runtime/program/World.h"

#include <array>
#include <csignal>

namespace trainc::runtime {

/// While one exists, SIGTERM and SIGINT ask the run to stop. A second such signal, a second or more
/// after the first, ends the process at once.
class StopSignal {
public:
  StopSignal();
  StopSignal(const StopSignal &) = delete;
  StopSignal &operator=(const StopSignal &) = delete;
  ~StopSignal();

  /// The number of a signal that any rank has had, or 0. Every rank gets the same answer.
  int agree(World &world) const;

private:
  std::array<struct sigaction, 2> previous{};
};

} // namespace trainc::runtime
