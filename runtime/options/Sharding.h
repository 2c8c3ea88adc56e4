// The one place where the many ways to spread a run over ranks become one.
#pragma once

#include "runtime/options/Resolver.h"

namespace trainc::runtime {

/// Whether `resolveSharding` settles it.
bool decidesSharding(const Option &option);

/// The result has `num_processes`; for every way to ask for shards, `distributed_type` FSDP and
/// `fsdp_sharding_strategy`; under a hybrid strategy, `parallelism_config_dp_replicate_size`;
/// `gradient_checkpointing` for either kind of recompute; and each other option that is in force
/// and not at its default. Throws an `InputError` that names both sides of a contradiction.
ResolvedOptions resolveSharding(const Options &options);

/// `distributed_type`, or what a flag such as `--use_fsdp` makes of it.
std::string distributedType(const Options &options);

/// `num_processes`, or what the sizes of `parallelism_config` make of it.
int64_t processCount(const Options &options);

} // namespace trainc::runtime
