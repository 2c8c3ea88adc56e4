// RUN: trainc-opt %s --split-input-file --rt-plan-memory --rt-verify-plan | FileCheck %s

// State comes first, each piece rounded up to 256 bytes. A boolean takes one.
// CHECK-LABEL: module @state attributes {rt.arena_bytes = 1024 : i64}
// CHECK: @w {{.*}} {rt.offset = 0 : i64}
// CHECK: @mask {{.*}} {rt.offset = 512 : i64}
// CHECK: rt.alloc at 768
module @state {
  nn.parameter @w : tensor<65xf32> = constant [0.0]
  nn.state input "mask" @mask : tensor<256xi1>
  func.func private @make() -> tensor<1xf32>
  func.func @entry$micro() {
    %a = rt.alloc : memref<1xf32>
    rt.launch @make() -> (%a) : () -> memref<1xf32>
    return
  }
}

// -----

!b = memref<64xf32>

// A launch's input and output are alive together, but the third buffer can take the first's place.
// CHECK-LABEL: module @chain attributes {rt.arena_bytes = 512 : i64}
// CHECK: rt.alloc at [[FIRST:[0-9]+]] :
// CHECK-NEXT: rt.alloc
// CHECK-NEXT: rt.alloc at [[FIRST]] :
module @chain {
  func.func private @step(tensor<64xf32>) -> tensor<64xf32>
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

!b = memref<64xf32>

// The last launch uses a view of the first buffer, which keeps all of it alive.
// CHECK-LABEL: module @view attributes {rt.arena_bytes = 768 : i64}
module @view {
  func.func private @make() -> tensor<64xf32>
  func.func @entry$micro() {
    %a = rt.alloc : memref<128xf32>
    %b = rt.alloc : !b
    %low = rt.view %a at 0 : memref<128xf32> to !b
    %high = rt.view %a at 256 : memref<128xf32> to !b
    rt.launch @make() -> (%low) : () -> !b
    rt.launch @make() -> (%b) : () -> !b
    rt.launch @make() -> (%high) : () -> !b
    return
  }
}

// -----

// The arena is as large as the entry point that needs most.
// CHECK-LABEL: module @entries attributes {rt.arena_bytes = 1024 : i64}
// CHECK-COUNT-2: rt.alloc at 0 :
module @entries {
  func.func private @large() -> tensor<256xf32>
  func.func private @small() -> tensor<64xf32>
  func.func @entry$micro() {
    %a = rt.alloc : memref<256xf32>
    rt.launch @large() -> (%a) : () -> memref<256xf32>
    return
  }
  func.func @entry$update() {
    %a = rt.alloc : memref<64xf32>
    rt.launch @small() -> (%a) : () -> memref<64xf32>
    return
  }
}
