// The constraints on the ops that move elements.
// RUN: trainc-opt %s --split-input-file --verify-diagnostics

func.func @reshape_count(%x: tensor<2x3xf32>) {
  // expected-error @below {{turns 6 elements into 5}}
  %y = nn.reshape %x : tensor<2x3xf32> to tensor<5xf32>
  return
}

// -----

func.func @reshape_element_type(%x: tensor<2x3xf32>) {
  // expected-error @below {{requires the same element type}}
  %y = nn.reshape %x : tensor<2x3xf32> to tensor<6xi32>
  return
}

// -----

func.func @transpose_repeats_axis(%x: tensor<2x3xf32>) {
  // expected-error @below {{needs a permutation of its input's axes}}
  %y = nn.transpose %x [0, 0] : tensor<2x3xf32> to tensor<2x2xf32>
  return
}

// -----

func.func @transpose_omits_axis(%x: tensor<2x3xf32>) {
  // expected-error @below {{needs a permutation of its input's axes}}
  %y = nn.transpose %x [0] : tensor<2x3xf32> to tensor<2xf32>
  return
}

// -----

func.func @transpose_result(%x: tensor<2x3xf32>) {
  // expected-error @below {{needs a result of shape [3, 2], but has [2, 3]}}
  %y = nn.transpose %x [1, 0] : tensor<2x3xf32> to tensor<2x3xf32>
  return
}

// -----

func.func @broadcast_rank(%x: tensor<2x3xf32>) {
  // expected-error @below {{cannot change the rank}}
  %y = nn.broadcast %x : tensor<2x3xf32> to tensor<4x2x3xf32>
  return
}

// -----

func.func @broadcast_long_axis(%x: tensor<2x3xf32>) {
  // expected-error @below {{cannot stretch an axis of 2 to 4}}
  %y = nn.broadcast %x : tensor<2x3xf32> to tensor<4x3xf32>
  return
}

// -----

func.func @slice_axis(%x: tensor<2x3xf32>) {
  // expected-error @below {{has axis 2, but the rank is 2}}
  %y = nn.slice %x axis 2 from 0 : tensor<2x3xf32> to tensor<2x1xf32>
  return
}

// -----

func.func @slice_other_axis(%x: tensor<2x3xf32>) {
  // expected-error @below {{needs a result of shape [2, 2], but has [1, 2]}}
  %y = nn.slice %x axis 1 from 0 : tensor<2x3xf32> to tensor<1x2xf32>
  return
}

// -----

func.func @slice_before_start(%x: tensor<2x3xf32>) {
  // expected-error @below {{reaches outside its input}}
  %y = nn.slice %x axis 1 from -1 : tensor<2x3xf32> to tensor<2x2xf32>
  return
}

// -----

func.func @slice_past_end(%x: tensor<2x3xf32>) {
  // expected-error @below {{reaches outside its input}}
  %y = nn.slice %x axis 1 from 2 : tensor<2x3xf32> to tensor<2x2xf32>
  return
}

// -----

func.func @slice_steps_past_end(%x: tensor<2x3xf32>) {
  // expected-error @below {{reaches outside its input}}
  %y = nn.slice %x axis 1 from 1 step 2 : tensor<2x3xf32> to tensor<2x2xf32>
  return
}

// -----

func.func @slice_stands_still(%x: tensor<2x3xf32>) {
  // expected-error @below {{reaches outside its input}}
  %y = nn.slice %x axis 1 from 0 step 0 : tensor<2x3xf32> to tensor<2x2xf32>
  return
}

// -----

func.func @concat_axis(%x: tensor<2x3xf32>) {
  // expected-error @below {{has axis -1, but the rank is 2}}
  %y = nn.concat %x, %x axis -1 : tensor<2x3xf32>, tensor<2x3xf32> to tensor<2x6xf32>
  return
}

// -----

func.func @concat_other_axis(%x: tensor<2x3xf32>, %z: tensor<2x4xf32>) {
  // expected-error @below {{needs an input of shape [2, 3], but has [2, 4]}}
  %y = nn.concat %x, %z axis 0 : tensor<2x3xf32>, tensor<2x4xf32> to tensor<4x3xf32>
  return
}

// -----

func.func @concat_total(%x: tensor<2x3xf32>) {
  // expected-error @below {{has inputs that add up to 4 along its axis}}
  %y = nn.concat %x, %x axis 0 : tensor<2x3xf32>, tensor<2x3xf32> to tensor<5x3xf32>
  return
}

// -----

func.func @gather_axis(%x: tensor<2x3xf32>, %i: tensor<4x2xi32>) {
  // expected-error @below {{has axis 2, but the rank is 2}}
  %y = nn.gather %x[%i] axis 2 : tensor<2x3xf32>, tensor<4x2xi32> to tensor<4x2xf32>
  return
}

// -----

func.func @gather_indices(%x: tensor<2x3xf32>, %i: tensor<4x2xi32>) {
  // expected-error @below {{needs indices of shape [4, 3], but has [4, 2]}}
  %y = nn.gather %x[%i] axis 0 : tensor<2x3xf32>, tensor<4x2xi32> to tensor<4x2xf32>
  return
}

// -----

func.func @gather_result(%x: tensor<2x3xf32>, %i: tensor<4x3xi32>) {
  // expected-error @below {{all of {indices, result} have same shape}}
  %y = nn.gather %x[%i] axis 0 : tensor<2x3xf32>, tensor<4x3xi32> to tensor<2x3xf32>
  return
}

// -----

func.func @gather_by_floats(%x: tensor<2x3xf32>) {
  // expected-error @below {{operand #1 must be}}
  %y = nn.gather %x[%x] axis 0 : tensor<2x3xf32>, tensor<2x3xf32> to tensor<2x3xf32>
  return
}

// -----

func.func @scatter_indices(%x: tensor<2x3xf32>, %i: tensor<4x2xi32>, %u: tensor<4x2xf32>) {
  // expected-error @below {{needs indices of shape [4, 3], but has [4, 2]}}
  %y = nn.scatter_add %x[%i], %u axis 0 : tensor<2x3xf32>, tensor<4x2xi32>, tensor<4x2xf32>
  return
}

// -----

func.func @scatter_updates(%x: tensor<2x3xf32>, %i: tensor<4x3xi32>) {
  // expected-error @below {{all of {indices, updates} have same shape}}
  %y = nn.scatter_add %x[%i], %x axis 0 : tensor<2x3xf32>, tensor<4x3xi32>, tensor<2x3xf32>
  return
}
