// RUN: trainc-opt %s --split-input-file --rt-plan-memory --rt-verify-plan | FileCheck %s

// State comes first, each piece rounded up to 64 bytes. A boolean takes one.
// CHECK-LABEL: module @state attributes {rt.arena_bytes = 256 : i64}
// CHECK: @w {{.*}} {rt.offset = 0 : i64}
// CHECK: @mask {{.*}} {rt.offset = 128 : i64}
// CHECK: rt.alloc at 192
module @state {
  nn.parameter @w : tensor<17xf32> = constant [0.0]
  nn.state input "mask" @mask : tensor<64xi1>
  func.func private @make() -> tensor<1xf32>
  func.func @entry$micro() {
    %a = rt.alloc : memref<1xf32>
    rt.launch @make() -> (%a) : () -> memref<1xf32>
    return
  }
}

// -----

!b = memref<16xf32>

// A launch's input and output are alive together, but the third buffer can take the first's place.
// CHECK-LABEL: module @chain attributes {rt.arena_bytes = 128 : i64}
// CHECK: rt.alloc at [[FIRST:[0-9]+]] :
// CHECK-NEXT: rt.alloc
// CHECK-NEXT: rt.alloc at [[FIRST]] :
module @chain {
  func.func private @step(tensor<16xf32>) -> tensor<16xf32>
  func.func @entry$micro() {
    %a = rt.alloc : !b
    %b = rt.alloc : !b
    %c = rt.alloc : !b
    rt.launch @step(%a) -> (%b) : (!b) -> !b
    rt.launch @step(%b) -> (%c) : (!b) -> !b
    return
  }
}

// -----

!b = memref<16xf32>

// The last launch uses a view of the first buffer, which keeps all of it alive.
// CHECK-LABEL: module @view attributes {rt.arena_bytes = 192 : i64}
module @view {
  func.func private @make() -> tensor<16xf32>
  func.func @entry$micro() {
    %a = rt.alloc : memref<32xf32>
    %b = rt.alloc : !b
    %low = rt.view %a at 0 : memref<32xf32> to !b
    %high = rt.view %a at 64 : memref<32xf32> to !b
    rt.launch @make() -> (%low) : () -> !b
    rt.launch @make() -> (%b) : () -> !b
    rt.launch @make() -> (%high) : () -> !b
    return
  }
}

// -----

// The arena is as large as the entry point that needs most.
// CHECK-LABEL: module @entries attributes {rt.arena_bytes = 256 : i64}
// CHECK-COUNT-2: rt.alloc at 0 :
module @entries {
  func.func private @large() -> tensor<64xf32>
  func.func private @small() -> tensor<16xf32>
  func.func @entry$micro() {
    %a = rt.alloc : memref<64xf32>
    rt.launch @large() -> (%a) : () -> memref<64xf32>
    return
  }
  func.func @entry$update() {
    %a = rt.alloc : memref<16xf32>
    rt.launch @small() -> (%a) : () -> memref<16xf32>
    return
  }
}
