def AssignBuffers : Pass<"rt-assign-buffers", "::mlir::ModuleOp"> {
  let summary = "Turns the entry points' tensors into buffers, and their calls into launches";
  let description = [{
    A kernel writes straight into the state that its result is stored to, and over an operand that
    dies with it, wherever that is safe. An entry point may write each piece of state once, after
    the last use of its old value.
  }];
  let dependentDialects = ["::trainc::rt::RTDialect"];
}

def PlanMemory : Pass<"rt-plan-memory", "::mlir::ModuleOp"> {
  let summary = "Gives each buffer an offset in the arena";
  let description = [{
    State comes first. The entry points share the rest, where buffers that are never alive together
    overlap. The module's `rt.arena_bytes` is the total.
  }];
}

def VerifyPlan : Pass<"rt-verify-plan", "::mlir::ModuleOp"> {
  let summary = "Checks that all buffers lie in the arena, and that live ones never overlap";
}
