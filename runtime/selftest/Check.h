#pragma once

#include "runtime/program/Device.h"
#include "runtime/program/Manifest.h"
#include "runtime/program/World.h"

#include <functional>
#include <memory>

namespace trainc::runtime {

/// Every rank calls it at once.
using DeviceFactory = std::function<std::unique_ptr<Device>(const Manifest &)>;

/// The result of one check of the self-test.
struct Finding {
  enum class Result : uint8_t { Passed, Failed, Skipped };
  Result result = Result::Passed;
  std::string details;
};

} // namespace trainc::runtime
