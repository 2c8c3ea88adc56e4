// The one place where the many ways to ask for a precision become one.
#pragma once

#include "runtime/options/OptionChecks.h"

namespace trainc::runtime {

/// Whether `resolvePrecision` settles it.
bool decidesPrecision(const Option &option);

struct ResolvedPrecision {
  /// One spelling for each precision: `mixed_precision`, under FP8 the backend and the recipe, and
  /// each other option that is in force and not at its default.
  Options options;
  /// Those that would have no effect, whether or not they were given.
  std::vector<IdleOption> idle;
};

/// Throws an `InputError` that names both sides of a contradiction, and where each came from.
ResolvedPrecision resolvePrecision(const Options &options);

} // namespace trainc::runtime
