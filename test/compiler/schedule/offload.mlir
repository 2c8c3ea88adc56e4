// RUN: trainc-opt %s --rt-offload --rt-plan-memory --rt-verify-plan | FileCheck %s

!t = tensor<64xf32>
!b = memref<64xf32>

// CHECK: rt.host_bytes = 512
// CHECK: nn.parameter @w {{.*}} {rt.host, rt.offset = 0
// CHECK: nn.state gradient {{.*}} {rt.host, rt.offset = 256
// CHECK: nn.state total {{.*}} {rt.offset = 0
nn.parameter @w : !t = constant [0.0]
nn.state gradient "w" @g : !t
nn.state total "sum" @sum : !t
func.func private @other() -> !t
func.func private @step(!t) -> !t

// The weight starts on its way four launches early, and does not go back. The gradient is not
// fetched, as all of it is written, and has two launches to get home.
// CHECK-LABEL: func @entry$micro
// CHECK: rt.launch @other
// CHECK-NEXT: %[[HOST_W:.+]] = rt.state @w
// CHECK-NEXT: %[[W:.+]] = rt.alloc
// CHECK-NEXT: %[[IN:.+]] = rt.copy %[[HOST_W]] to %[[W]]
// CHECK-NEXT: %[[HOST_G:.+]] = rt.state @g
// CHECK-NEXT: %[[G:.+]] = rt.alloc
// CHECK-COUNT-4: rt.launch @other
// CHECK-NEXT: rt.wait %[[IN]]
// CHECK-NEXT: rt.launch @step(%[[W]]) -> (%[[G]])
// CHECK-NEXT: %[[OUT:.+]] = rt.copy %[[G]] to %[[HOST_G]]
// CHECK-COUNT-2: rt.launch @other
// CHECK-NEXT: rt.wait %[[OUT]]
// CHECK-NEXT: rt.launch @other
// CHECK-NEXT: return
func.func @entry$micro() {
  %w = rt.state @w : !b
  %g = rt.state @g : !b
  %sum = rt.state @sum : !b
  rt.launch @other() -> (%sum) : () -> !b
  rt.launch @other() -> (%sum) : () -> !b
  rt.launch @other() -> (%sum) : () -> !b
  rt.launch @other() -> (%sum) : () -> !b
  rt.launch @other() -> (%sum) : () -> !b
  rt.launch @step(%w) -> (%g) : (!b) -> !b
  rt.launch @other() -> (%sum) : () -> !b
  rt.launch @other() -> (%sum) : () -> !b
  rt.launch @other() -> (%sum) : () -> !b
  return
}

// Two launches in a row share one trip.
// CHECK-LABEL: func @entry$update
// CHECK: %[[HOST:.+]] = rt.state @w
// CHECK: rt.copy %[[HOST]] to %[[W:.+]] :
// CHECK-NEXT: rt.wait
// CHECK-COUNT-2: rt.launch @step(%[[W]]) -> (%[[W]])
// CHECK-NEXT: rt.copy %[[W]] to %[[HOST]]
// CHECK-NEXT: rt.wait
func.func @entry$update() {
  %w = rt.state @w : !b
  rt.launch @step(%w) -> (%w) : (!b) -> !b
  rt.launch @step(%w) -> (%w) : (!b) -> !b
  return
}
