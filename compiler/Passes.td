// All passes, by stage.
include "mlir/Pass/PassBase.td"

include "compiler/graph/Passes.td"
include "compiler/batch/Passes.td"
include "compiler/grad/Passes.td"
include "compiler/precision/Passes.td"
include "compiler/shard/Passes.td"
include "compiler/fusion/Passes.td"
include "compiler/schedule/Passes.td"
include "compiler/cpu/Passes.td"
