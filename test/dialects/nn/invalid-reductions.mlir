// The constraints on the ops that combine elements along an axis.
// RUN: trainc-opt %s --split-input-file --verify-diagnostics

func.func @reduce_axis(%x: tensor<2x3xf32>) {
  // expected-error @below {{has axis 2, but the rank is 2}}
  %y = nn.reduce sum %x [2] : tensor<2x3xf32> to tensor<2xf32>
  return
}

// -----

func.func @reduce_descending(%x: tensor<2x3xf32>) {
  // expected-error @below {{needs ascending axes}}
  %y = nn.reduce sum %x [1, 0] : tensor<2x3xf32> to tensor<f32>
  return
}

// -----

func.func @reduce_twice(%x: tensor<2x3xf32>) {
  // expected-error @below {{needs ascending axes}}
  %y = nn.reduce sum %x [1, 1] : tensor<2x3xf32> to tensor<2xf32>
  return
}

// -----

func.func @reduce_keeps_axis(%x: tensor<2x3xf32>) {
  // expected-error @below {{needs a result of shape [2], but has [2, 1]}}
  %y = nn.reduce sum %x [1] : tensor<2x3xf32> to tensor<2x1xf32>
  return
}

// -----

func.func @cumsum_axis(%x: tensor<2x3xf32>) {
  // expected-error @below {{has axis 2, but the rank is 2}}
  %y = nn.cumsum %x axis 2 : tensor<2x3xf32>
  return
}

// -----

func.func @softmax_of_scalar(%x: tensor<f32>) {
  // expected-error @below {{needs an input with at least one axis}}
  %y = nn.softmax %x : tensor<f32>
  return
}

// -----

func.func @normalize_of_scalar(%x: tensor<f32>) {
  // expected-error @below {{needs an input with at least one axis}}
  %y = nn.normalize %x epsilon 0.0 : tensor<f32>
  return
}

// -----

func.func @logsumexp_of_scalar(%x: tensor<f32>) {
  // expected-error @below {{needs an input with at least one axis}}
  %y = nn.logsumexp %x : tensor<f32> to tensor<f32>
  return
}

// -----

func.func @logsumexp_result(%x: tensor<2x3xf32>) {
  // expected-error @below {{needs a result of shape [2], but has [3]}}
  %y = nn.logsumexp %x : tensor<2x3xf32> to tensor<3xf32>
  return
}

// -----

func.func @cross_entropy_rank(%x: tensor<3xf32>, %t: tensor<3xi32>) {
  // expected-error @below {{needs logits of rank 2}}
  %y = nn.cross_entropy %x, %t ignored -100 smoothing 0.0
      : tensor<3xf32>, tensor<3xi32> to tensor<3xf32>
  return
}

// -----

func.func @cross_entropy_targets(%x: tensor<2x3xf32>, %t: tensor<3xi32>) {
  // expected-error @below {{needs targets of shape [2], but has [3]}}
  %y = nn.cross_entropy %x, %t ignored -100 smoothing 0.0
      : tensor<2x3xf32>, tensor<3xi32> to tensor<3xf32>
  return
}

// -----

func.func @cross_entropy_result(%x: tensor<2x3xf32>, %t: tensor<2xi32>) {
  // expected-error @below {{all of {targets, result} have same shape}}
  %y = nn.cross_entropy %x, %t ignored -100 smoothing 0.0
      : tensor<2x3xf32>, tensor<2xi32> to tensor<f32>
  return
}
