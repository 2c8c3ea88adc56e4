// RUN: trainc-opt %s --split-input-file --rt-verify-plan --verify-diagnostics

// expected-error @below {{has no offset}}
nn.state total "sum" @sum : tensor<16xf32>

// -----

module attributes {rt.arena_bytes = 64} {
  func.func private @make() -> tensor<16xf32>
  func.func @entry$micro() {
    // expected-error @below {{has no offset}}
    %a = rt.alloc : memref<16xf32>
    rt.launch @make() -> (%a) : () -> memref<16xf32>
    return
  }
}

// -----

module attributes {rt.arena_bytes = 64} {
  // expected-error @below {{takes the bytes [0, 128) of an arena of 64}}
  nn.state total "sum" @sum : tensor<17xf32> {rt.offset = 0}
}

// -----

// State is alive at all times, even where no launch uses it.
module attributes {rt.arena_bytes = 128} {
  // expected-note @below {{this holds [0, 128)}}
  nn.state total "sum" @sum : tensor<32xf32> {rt.offset = 0}
  func.func private @make() -> tensor<16xf32>
  func.func @entry$micro() {
    // expected-error @below {{takes the bytes [64, 128) while they are in use}}
    %a = rt.alloc at 64 : memref<16xf32>
    rt.launch @make() -> (%a) : () -> memref<16xf32>
    return
  }
}

// -----

// The two meet in one launch alone, and the later one starts lower.
module attributes {rt.arena_bytes = 128} {
  func.func private @widen(tensor<16xf32>) -> tensor<32xf32>
  func.func @entry$micro() {
    // expected-note @below {{this holds [64, 128)}}
    %a = rt.alloc at 64 : memref<16xf32>
    // expected-error @below {{takes the bytes [0, 128) while they are in use}}
    %b = rt.alloc at 0 : memref<32xf32>
    rt.launch @widen(%a) -> (%b) : (memref<16xf32>) -> memref<32xf32>
    return
  }
}

// -----

// No error: the first is dead before the second is used.
module attributes {rt.arena_bytes = 64} {
  func.func private @make() -> tensor<16xf32>
  func.func @entry$micro() {
    %a = rt.alloc at 0 : memref<16xf32>
    %b = rt.alloc at 0 : memref<16xf32>
    rt.launch @make() -> (%a) : () -> memref<16xf32>
    rt.launch @make() -> (%b) : () -> memref<16xf32>
    return
  }
}
