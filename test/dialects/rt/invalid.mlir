// The constraints on buffers and launches.
// RUN: trainc-opt %s --split-input-file --verify-diagnostics

func.func @misaligned() {
  // expected-error @below {{needs an offset that is a multiple of 256}}
  %y = rt.alloc at 4 : memref<2xf32>
  return
}

// -----

func.func @before_the_arena() {
  // expected-error @below {{needs an offset that is a multiple of 256}}
  %y = rt.alloc at -256 : memref<2xf32>
  return
}

// -----

func.func @unknown_state() {
  // expected-error @below {{names @missing, which is no state of its type}}
  %y = rt.state @missing : memref<2xf32>
  return
}

// -----

nn.state total "sum" @sum : tensor<2xf32>
func.func @state_of_other_type() {
  // expected-error @below {{names @sum, which is no state of its type}}
  %y = rt.state @sum : memref<2xi32>
  return
}

// -----

func.func @constant_of_other_shape() {
  // expected-error @below {{needs a value of its own shape and element type}}
  %y = rt.constant(dense<1.0> : tensor<2xf32>) : memref<3xf32>
  return
}

// -----

func.func @view_past_end(%x: memref<4xf32>) {
  // expected-error @below {{takes the bytes [12, 20) of 16}}
  %y = rt.view %x at 12 : memref<4xf32> to memref<2xf32>
  return
}

// -----

func.func @view_before_start(%x: memref<4xf32>) {
  // expected-error @below {{takes the bytes [-4, 4) of 16}}
  %y = rt.view %x at -4 : memref<4xf32> to memref<2xf32>
  return
}

// -----

func.func @unknown_kernel() {
  // expected-error @below {{names @missing, which is no function}}
  rt.launch @missing() -> () : () -> ()
  return
}

// -----

func.func private @kernel(tensor<2xf32>) -> tensor<2xf32>
func.func @wrong_input(%x: memref<2xf32>, %y: memref<3xf32>) {
  // expected-error @below {{has buffers that do not fit}}
  rt.launch @kernel(%y) -> (%x) : (memref<3xf32>) -> memref<2xf32>
  return
}

// -----

func.func private @kernel(tensor<2xf32>) -> tensor<2xf32>
func.func @missing_output(%x: memref<2xf32>) {
  // expected-error @below {{has buffers that do not fit}}
  rt.launch @kernel(%x) -> () : (memref<2xf32>) -> ()
  return
}

// -----

func.func private @kernel(tensor<2xf32>) -> tensor<2xf32>
func.func @output_in_constant(%x: memref<2xf32>) {
  %constant = rt.constant(dense<1.0> : tensor<4xf32>) : memref<4xf32>
  %half = rt.view %constant at 8 : memref<4xf32> to memref<2xf32>
  // expected-error @below {{writes to a constant}}
  rt.launch @kernel(%x) -> (%half) : (memref<2xf32>) -> memref<2xf32>
  return
}

// -----

func.func @forgotten(%a: memref<2xf32>, %b: memref<2xf32>) {
  // expected-error @below {{must be waited for exactly once}}
  %0 = rt.copy %a to %b : memref<2xf32>
  return
}

// -----

module attributes {dist.mesh = #dist.mesh<"shard" = 3>} {
  func.func @layout(%a: memref<2xf32>, %b: memref<4xf32>) {
    // expected-error @below {{makes 'memref<6xf32>' of 'memref<2xf32>' on 3 ranks}}
    %0 = rt.collective all_gather over ["shard"] (%a) -> (%b) : (memref<2xf32>) -> memref<4xf32>
    rt.wait %0
    return
  }
}
