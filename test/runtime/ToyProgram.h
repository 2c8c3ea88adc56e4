// A hand-written program that keeps the manifest's protocol, to test the loop without a compiler.
#pragma once

#include "runtime/cpu/CpuDevice.h"

namespace trainc::runtime::toy {

/// The parameters are the scalar `w`, tied to `alias`, and the unused `spare`; both start at the
/// seed. The inputs are `x: f32[batch]` and `y: i32[batch]`. The loss is the mean of `(w * x -
/// y)^2` over the `y` that are not -100, and `x` is also checked as a computed index below 1000.
/// The update is `w -= stepSize * gradient`. The loss sees `w` only as `refresh` left it.
Manifest createManifest(int64_t batchSize, int64_t evalBatchSize, bool cutsBatch);

/// Makes `update` skip a step whose gradient, times the loss scale, is beyond f16.
void addLossScale(Manifest &manifest);

CpuCode code(bool cutsBatch);

} // namespace trainc::runtime::toy
