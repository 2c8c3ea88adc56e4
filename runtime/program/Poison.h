// With TRAINC_POISON_ARENA=1, a device overwrites the temporaries before each entry point.
#pragma once

#include "runtime/options/Option.h"
#include "runtime/support/Error.h"

namespace trainc::runtime {

/// Not a number in any format.
inline constexpr unsigned char poisonByte = 0xff;

inline bool asksForPoison() {
  const char *value = std::getenv("TRAINC_POISON_ARENA");
  if (!value || !*value)
    return false;
  if (std::optional<bool> flag = parseBool(value))
    return *flag;
  throw InputError("TRAINC_POISON_ARENA takes 1 or 0, not '", value, "'");
}

} // namespace trainc::runtime
