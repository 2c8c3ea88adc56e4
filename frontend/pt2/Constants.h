// Puts an archive's constant tensors into the graph.
#pragma once

#include "frontend/ops/Emitter.h"
#include "runtime/files/TensorSource.h"

namespace trainc::frontend::pt2 {

/// A matrix that has one value on a band of its diagonals and another elsewhere, as a causal or a
/// sliding mask has, computed from positions so that attention can skip what it hides. Else null.
Tensor buildBandMask(Emitter &b, const runtime::SourceTensor &values, DType type);

/// A fill, a range or a band where the values are such, and otherwise a literal.
Tensor buildConstant(Emitter &b, const runtime::SourceTensor &values, DType type);

} // namespace trainc::frontend::pt2
