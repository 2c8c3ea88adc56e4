// RUN: trainc-opt %s --split-input-file --rt-verify-plan --verify-diagnostics

// expected-error @below {{has no offset}}
nn.state total "sum" @sum : tensor<64xf32>

// -----

module attributes {rt.arena_bytes = 256} {
  func.func private @make() -> tensor<64xf32>
  func.func @entry$micro() {
    // expected-error @below {{has no offset}}
    %a = rt.alloc : memref<64xf32>
    rt.launch @make() -> (%a) : () -> memref<64xf32>
    return
  }
}

// -----

module attributes {rt.arena_bytes = 256} {
  // expected-error @below {{takes the bytes [0, 512) of an arena of 256}}
  nn.state total "sum" @sum : tensor<65xf32> {rt.offset = 0}
}

// -----

// State is alive at all times, even where no launch uses it.
module attributes {rt.arena_bytes = 512} {
  // expected-note @below {{this holds [0, 512)}}
  nn.state total "sum" @sum : tensor<128xf32> {rt.offset = 0}
  func.func private @make() -> tensor<64xf32>
  func.func @entry$micro() {
    // expected-error @below {{takes the bytes [256, 512) while they are in use}}
    %a = rt.alloc at 256 : memref<64xf32>
    rt.launch @make() -> (%a) : () -> memref<64xf32>
    return
  }
}

// -----

// The two meet in one launch alone, and the later one starts lower.
module attributes {rt.arena_bytes = 512} {
  func.func private @widen(tensor<64xf32>) -> tensor<128xf32>
  func.func @entry$micro() {
    // expected-note @below {{this holds [256, 512)}}
    %a = rt.alloc at 256 : memref<64xf32>
    // expected-error @below {{takes the bytes [0, 512) while they are in use}}
    %b = rt.alloc at 0 : memref<128xf32>
    rt.launch @widen(%a) -> (%b) : (memref<64xf32>) -> memref<128xf32>
    return
  }
}

// -----

// No error: the first is dead before the second is used.
module attributes {rt.arena_bytes = 256} {
  func.func private @make() -> tensor<64xf32>
  func.func @entry$micro() {
    %a = rt.alloc at 0 : memref<64xf32>
    %b = rt.alloc at 0 : memref<64xf32>
    rt.launch @make() -> (%a) : () -> memref<64xf32>
    rt.launch @make() -> (%b) : () -> memref<64xf32>
    return
  }
}

// -----

!b = memref<64xf32>

// A copy's source is alive until the wait, though no later launch names it.
module attributes {rt.arena_bytes = 512} {
  func.func private @make() -> tensor<64xf32>
  func.func @entry$micro() {
    // expected-note @below {{this holds [0, 256)}}
    %a = rt.alloc at 0 : !b
    %b = rt.alloc at 256 : !b
    // expected-error @below {{takes the bytes [0, 256) while they are in use}}
    %c = rt.alloc at 0 : !b
    %event = rt.copy %a to %b : !b
    rt.launch @make() -> (%c) : () -> !b
    rt.wait %event
    return
  }
}

// -----

!b = memref<64xf32>

module attributes {rt.arena_bytes = 512, dist.mesh = #dist.mesh<"replica" = 2>} {
  func.func private @take(tensor<64xf32>)
  func.func @entry$micro() {
    %a = rt.alloc at 0 : !b
    %b = rt.alloc at 256 : !b
    %event = rt.collective all_reduce over ["replica"] (%a) -> (%b) : (!b) -> !b
    rt.launch @take(%a) -> () : (!b) -> ()
    // expected-error @below {{races for its operand 0}}
    rt.launch @take(%b) -> () : (!b) -> ()
    rt.wait %event
    return
  }
}

// -----

!b = memref<64xf32>

module attributes {rt.arena_bytes = 512} {
  nn.state total "sum" @sum : tensor<64xf32> {rt.offset = 0}
  func.func private @make() -> tensor<64xf32>
  func.func @entry$micro() {
    %source = rt.state @sum : !b
    %b = rt.alloc at 256 : !b
    %event = rt.copy %source to %b : !b
    %again = rt.state @sum : !b
    // expected-error @below {{races for its operand 0}}
    rt.launch @make() -> (%again) : () -> !b
    rt.wait %event
    return
  }
}

// -----

module attributes {rt.arena_bytes = 0, rt.host_bytes = 256} {
  nn.state total "sum" @sum : tensor<64xf32> {rt.host, rt.offset = 0}
  func.func private @make() -> tensor<64xf32>
  func.func @entry$micro() {
    %sum = rt.state @sum : memref<64xf32>
    // expected-error @below {{has its operand 0 in host memory}}
    rt.launch @make() -> (%sum) : () -> memref<64xf32>
    return
  }
}
