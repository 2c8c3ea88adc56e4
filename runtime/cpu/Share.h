#pragma once

#include "runtime/program/World.h"

namespace trainc::runtime {

/// This rank's part of the CPUs that it may use: they are divided among the ranks that may use them
/// too. It is 0 where there are more ranks than CPUs. Every rank calls this at once.
int shareOfCpus(World &world);

} // namespace trainc::runtime
