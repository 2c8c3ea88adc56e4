// The one place where the many ways to ask for a precision become one.
#pragma once

#include "runtime/options/Resolver.h"

namespace trainc::runtime {

/// Whether `resolvePrecision` settles it.
bool decidesPrecision(const Option &option);

/// The result has `mixed_precision`, under FP8 the backend and the recipe, and each other option
/// that is in force and not at its default.
/// Throws an `InputError` that names both sides of a contradiction, and where each came from.
ResolvedOptions resolvePrecision(const Options &options);

} // namespace trainc::runtime
