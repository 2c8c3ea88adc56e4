// RUN: trainc-opt %s --rt-assign-buffers --rt-plan-memory --rt-verify-plan | FileCheck %s

!t = tensor<4xf32>
!f = !dist.future<!t>

module attributes {dist.mesh = #dist.mesh<"replica" = 2>} {
  nn.state gradient "w" @g : !t
  nn.state total "sum" @sum : !t
  func.func private @make() -> !t attributes {nn.kernel} {
    %0 = nn.fill(1.0 : f32) : !t
    return %0 : !t
  }
  func.func private @negate(%x: !t) -> !t attributes {nn.kernel} {
    %0 = nn.neg %x : !t
    return %0 : !t
  }

  // A gradient is computed and reduced in its own memory.
  // CHECK-LABEL: func @entry$in_place
  // CHECK-NEXT: %[[G:.+]] = rt.state @g
  // CHECK-NEXT: rt.launch @make() -> (%[[G]])
  // CHECK-NEXT: rt.collective all_reduce over ["replica"] (%[[G]]) -> (%[[G]])
  // CHECK-NEXT: rt.wait
  // CHECK-NEXT: return
  func.func @entry$in_place() {
    %0 = call @make() : () -> !t
    %1 = dist.start all_reduce over ["replica"] (%0) : (!t) -> !f
    %2 = dist.wait %1 : !f
    nn.write @g, %2 : !t
    return
  }

  // Neither the collective nor the kernel may overwrite what the other reads.
  // CHECK-LABEL: func @entry$shared
  // CHECK: rt.launch @make() -> (%[[X:.+]]) :
  // CHECK: %[[G:.+]] = rt.state @g
  // CHECK: rt.collective all_reduce over ["replica"] (%[[X]]) -> (%[[G]])
  // CHECK: %[[Y:.+]] = rt.alloc
  // CHECK: rt.launch @negate(%[[X]]) -> (%[[Y]])
  func.func @entry$shared() {
    %0 = call @make() : () -> !t
    %1 = dist.start all_reduce over ["replica"] (%0) : (!t) -> !f
    %2 = call @negate(%0) : (!t) -> !t
    %3 = dist.wait %1 : !f
    nn.write @g, %3 : !t
    return
  }

  // The write waits until the old value has been sent.
  // CHECK-LABEL: func @entry$late_write
  // CHECK: rt.collective
  // CHECK: rt.launch @make
  // CHECK: rt.wait
  // CHECK: rt.launch @copy$state
  func.func @entry$late_write() {
    %0 = nn.read @sum : !t
    %1 = dist.start all_reduce over ["replica"] (%0) : (!t) -> !f
    %2 = call @make() : () -> !t
    nn.write @sum, %2 : !t
    %3 = dist.wait %1 : !f
    nn.write @g, %3 : !t
    return
  }
}
