#pragma once

#include "runtime/selftest/Check.h"

namespace trainc::runtime {

/// Runs every kind of collective in every group of the program's mesh, on its target, with numbers
/// whose results are exact. Every rank calls this at once, and gets the same finding.
Finding checkCollectives(const Manifest &program, const DeviceFactory &createDevice, World &world);

} // namespace trainc::runtime
