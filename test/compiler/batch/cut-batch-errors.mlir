// Each reason why a loss cannot be cut, at the op that gives it.
// RUN: trainc-opt %s --split-input-file --nn-cut-batch='train-batch=4 micro-batches=2' \
// RUN:   --verify-diagnostics

// The root of a sum.
nn.parameter @w : tensor<1xf32> = constant [1.0]
func.func @forward(%x: tensor<4x3xf32> {nn.name = "x"}) -> tensor<f32> {
  %w = nn.read @w : tensor<1xf32>
  %wide = nn.broadcast %w {nn.batch_axis = 0} : tensor<1xf32> to tensor<4xf32>
  %sum = nn.reduce sum %wide [0] : tensor<4xf32> to tensor<f32>
  // expected-error @below {{this is not linear in a sum over the examples}}
  %y = nn.sqrt %sum : tensor<f32>
  return %y : tensor<f32>
}

// -----

// A product of two sums.
nn.parameter @w : tensor<1xf32> = constant [1.0]
func.func @forward(%x: tensor<4x3xf32> {nn.name = "x"}) -> tensor<f32> {
  %w = nn.read @w : tensor<1xf32>
  %wide = nn.broadcast %w {nn.batch_axis = 0} : tensor<1xf32> to tensor<4xf32>
  %sum = nn.reduce sum %wide [0] : tensor<4xf32> to tensor<f32>
  // expected-error @below {{this is not linear in a sum over the examples}}
  %y = nn.mul %sum, %sum : tensor<f32>
  return %y : tensor<f32>
}

// -----

// A sum as the denominator, where it depends on a parameter.
nn.parameter @w : tensor<1xf32> = constant [1.0]
func.func @forward(%x: tensor<4x3xf32> {nn.name = "x"}) -> tensor<f32> {
  %w = nn.read @w : tensor<1xf32>
  %wide = nn.broadcast %w {nn.batch_axis = 0} : tensor<1xf32> to tensor<4xf32>
  %sum = nn.reduce sum %wide [0] : tensor<4xf32> to tensor<f32>
  %one = nn.fill(1.0 : f32) : tensor<f32>
  // expected-error @below {{this is not linear in a sum over the examples}}
  %y = nn.div %one, %sum : tensor<f32>
  return %y : tensor<f32>
}

// -----

// A sum that goes back to the examples, as a batch norm's does.
nn.parameter @w : tensor<1xf32> = constant [1.0]
func.func @forward(%x: tensor<4x3xf32> {nn.name = "x"}) -> tensor<f32> {
  %w = nn.read @w : tensor<1xf32>
  %wide = nn.broadcast %w {nn.batch_axis = 0} : tensor<1xf32> to tensor<4xf32>
  %sum = nn.reduce sum %wide [0] : tensor<4xf32> to tensor<f32>
  %one = nn.reshape %sum : tensor<f32> to tensor<1xf32>
  // expected-error @below {{here each example depends on a sum over all of them}}
  %y = nn.broadcast %one {nn.batch_axis = 0} : tensor<1xf32> to tensor<4xf32>
  %loss = nn.reduce sum %y [0] : tensor<4xf32> to tensor<f32>
  return %loss : tensor<f32>
}

// -----

// The largest over the examples.
func.func @forward(%x: tensor<4x3xf32> {nn.name = "x"}) -> tensor<f32> {
  // expected-error @below {{this reduces over the examples, and is no sum or mean}}
  %y = nn.reduce max %x [0] : tensor<4x3xf32> to tensor<3xf32>
  %loss = nn.reduce sum %y [0] : tensor<3xf32> to tensor<f32>
  return %loss : tensor<f32>
}

// -----

// A running sum over the examples.
func.func @forward(%x: tensor<4x3xf32> {nn.name = "x"}) -> tensor<f32> {
  // expected-error @below {{this combines different examples}}
  %y = nn.cumsum %x axis 0 {nn.batch_axis = 0} : tensor<4x3xf32>
  %loss = nn.reduce sum %y [0, 1] : tensor<4x3xf32> to tensor<f32>
  return %loss : tensor<f32>
}

// -----

// A softmax over the examples.
func.func @forward(%x: tensor<4x3xf32> {nn.name = "x"}) -> tensor<f32> {
  %turned = nn.transpose %x [1, 0] {nn.batch_axis = 1} : tensor<4x3xf32> to tensor<3x4xf32>
  // expected-error @below {{this combines different examples}}
  %y = nn.softmax %turned {nn.batch_axis = 1} : tensor<3x4xf32>
  %loss = nn.reduce sum %y [0, 1] : tensor<3x4xf32> to tensor<f32>
  return %loss : tensor<f32>
}

// -----

// A reshape that cuts across the examples.
func.func @forward(%x: tensor<4x3xf32> {nn.name = "x"}) -> tensor<f32> {
  // expected-error @below {{this combines different examples}}
  %y = nn.reshape %x {nn.batch_axis = 1} : tensor<4x3xf32> to tensor<3x4xf32>
  %loss = nn.reduce sum %y [0, 1] : tensor<3x4xf32> to tensor<f32>
  return %loss : tensor<f32>
}

// -----

// Rows in the order of examples meet rows in the order of features.
func.func @forward(%x: tensor<4x3xf32> {nn.name = "x"}) -> tensor<f32> {
  %turned = nn.transpose %x [1, 0] {nn.batch_axis = 1} : tensor<4x3xf32> to tensor<3x4xf32>
  %by_example = nn.reshape %x {nn.batch_axis = 0} : tensor<4x3xf32> to tensor<12xf32>
  %by_feature = nn.reshape %turned {nn.batch_axis = 0} : tensor<3x4xf32> to tensor<12xf32>
  // expected-error @below {{this combines different examples}}
  %y = nn.mul %by_example, %by_feature {nn.batch_axis = 0} : tensor<12xf32>
  %loss = nn.reduce sum %y [0] : tensor<12xf32> to tensor<f32>
  return %loss : tensor<f32>
}

// -----

// One example is picked out.
func.func @forward(%x: tensor<4x3xf32> {nn.name = "x"}) -> tensor<f32> {
  // expected-error @below {{this combines different examples}}
  %y = nn.slice %x axis 0 from 0 : tensor<4x3xf32> to tensor<1x3xf32>
  %loss = nn.reduce sum %y [0, 1] : tensor<1x3xf32> to tensor<f32>
  return %loss : tensor<f32>
}

// -----

// An example picks another.
func.func @forward(%x: tensor<4x3xf32> {nn.name = "x"}) -> tensor<f32> {
  %i = nn.cast %x {nn.batch_axis = 0} : tensor<4x3xf32> to tensor<4x3xi32>
  // expected-error @below {{this combines different examples}}
  %y = nn.gather %x[%i] axis 0 {nn.batch_axis = 0}
      : tensor<4x3xf32>, tensor<4x3xi32> to tensor<4x3xf32>
  %loss = nn.reduce sum %y [0, 1] : tensor<4x3xf32> to tensor<f32>
  return %loss : tensor<f32>
}

// -----

// Each example meets each other, as in a contrastive loss.
func.func @forward(%x: tensor<4x3xf32> {nn.name = "x"}) -> tensor<f32> {
  %turned = nn.transpose %x [1, 0] {nn.batch_axis = 1} : tensor<4x3xf32> to tensor<3x4xf32>
  // expected-error @below {{this combines different examples}}
  %y = nn.matmul %x, %turned {nn.batch_opaque} : tensor<4x3xf32>, tensor<3x4xf32> to tensor<4x4xf32>
  %loss = nn.reduce sum %y [0, 1] : tensor<4x4xf32> to tensor<f32>
  return %loss : tensor<f32>
}

// -----

// A constant such as the root of the batch size.
func.func @forward(%x: tensor<4x3xf32> {nn.name = "x"}) -> tensor<f32> {
  // expected-error @below {{this depends on the size of the batch}}
  %y = nn.fill(2.0 : f32) {nn.batch_opaque} : tensor<f32>
  return %y : tensor<f32>
}

// -----

// The examples are numbered.
func.func @forward(%x: tensor<4xf32> {nn.name = "x"}) -> tensor<f32> {
  // expected-error @below {{or on an example's place in it}}
  %place = nn.iota {nn.batch_axis = 0} : tensor<4xi64>
  %y = nn.cast %place {nn.batch_axis = 0} : tensor<4xi64> to tensor<4xf32>
  %loss = nn.reduce sum %y [0] : tensor<4xf32> to tensor<f32>
  return %loss : tensor<f32>
}

// -----

// expected-error @below {{the model does not work at other batch sizes}}
func.func @forward(%x: tensor<4xf32> {nn.name = "x"}) -> tensor<f32> attributes {nn.batch_opaque} {
  %loss = nn.reduce sum %x [0] : tensor<4xf32> to tensor<f32>
  return %loss : tensor<f32>
}

// -----

// expected-error @below {{there is no function 'forward' with inputs}}
module {}
