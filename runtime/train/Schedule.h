#pragma once

#include "runtime/options/Options.h"

#include <functional>

namespace trainc::runtime {

/// A count of steps; below 1, that share of `totalSteps`, rounded up.
int64_t resolveSteps(double countOrShare, int64_t totalSteps);

/// The learning rate of a step, counted from 1.
using Schedule = std::function<double(int64_t step)>;

/// One of the Trainer's schedules. Throws an `InputError` for bad `lr_scheduler_kwargs`.
Schedule createSchedule(const Options &options, int64_t totalSteps);

} // namespace trainc::runtime
