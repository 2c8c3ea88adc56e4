// Which processor a program is built for.
#pragma once

#include "runtime/options/Resolver.h"

namespace trainc::runtime {

/// Whether `resolveTarget` settles it.
bool decidesTarget(const Option &option);

/// The result has `target` and that target's architecture, neither of them `auto`, and what else is
/// in force there. Only an `auto` makes it look at this machine. Throws an `InputError` for a
/// precision that the architecture lacks.
ResolvedOptions resolveTarget(const Options &options);

/// The compute capability of resolved options, as 90 for sm_90.
int64_t cudaArchOf(const Options &resolved);

/// As in `cuda (sm_90)`.
std::string describeTarget(const Options &resolved);

/// The ordinals in `gpu_ids`; none for all.
std::vector<int64_t> gpuIdsOf(const Options &options);

/// Throws a `RunError` if this machine cannot run what the options build, and notes a GPU that
/// `auto` had to pass over.
void checkMachine(const Options &options);

} // namespace trainc::runtime
