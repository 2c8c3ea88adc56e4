#pragma once

#include "runtime/launch/LaunchPlan.h"
#include "runtime/program/World.h"

#include <functional>

namespace trainc::runtime {

/// Runs `work` on each rank that this process stands for, and returns the exit status. Several
/// ranks are forked, so no other thread may be running, and each child returns from here too.
///
/// With several ranks in the job, only rank 0 prints. What `work` throws on any of them ends all,
/// and is printed once.
int launch(const LaunchPlan &plan, const std::function<int(World &)> &work);

/// For a mistake that came before there was a plan. Reports it, and looks for the job's other
/// processes for a few seconds, so that they are not left waiting. Returns the exit status.
int failBeforeLaunch(const Options &options, const InputError &mistake);

} // namespace trainc::runtime
