// Nothing is implicit: shapes are static, and no op broadcasts or converts on the side.
// RUN: trainc-opt %s --split-input-file --verify-diagnostics

func.func @dynamic_shape(%x: tensor<?xf32>) {
  // expected-error @below {{must be statically shaped tensor}}
  %y = nn.neg %x : tensor<?xf32>
  return
}

// -----

func.func @exp_of_integers(%x: tensor<2xi32>) {
  // expected-error @below {{tensor of 32-bit float}}
  %y = nn.exp %x : tensor<2xi32>
  return
}

// -----

func.func @sum_of_booleans(%x: tensor<2xi1>) {
  // expected-error @below {{but got 'tensor<2xi1>'}}
  %y = nn.add %x, %x : tensor<2xi1>
  return
}

// -----

func.func @and_of_floats(%x: tensor<2xf32>) {
  // expected-error @below {{but got 'tensor<2xf32>'}}
  %y = nn.and %x, %x : tensor<2xf32>
  return
}

// -----

func.func @floor_div_of_floats(%x: tensor<2xf32>) {
  // expected-error @below {{but got 'tensor<2xf32>'}}
  %y = nn.floor_div %x, %x : tensor<2xf32>
  return
}

// -----

func.func @hash_of_narrow_integers(%x: tensor<2xi32>) {
  // expected-error @below {{but got 'tensor<2xi32>'}}
  %y = nn.hash %x, %x : tensor<2xi32>
  return
}

// -----

func.func @implicit_broadcast(%x: tensor<2xf32>, %one: tensor<1xf32>) {
  // expected-error @below {{requires the same type for all operands and results}}
  %y = "nn.add"(%x, %one) : (tensor<2xf32>, tensor<1xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @comparison_of_other_shape(%x: tensor<2xf32>) {
  // expected-error @below {{the result has the operands' shape}}
  %y = "nn.compare"(%x, %x) {predicate = 0 : i32} : (tensor<2xf32>, tensor<2xf32>) -> tensor<3xi1>
  return
}

// -----

func.func @condition_of_other_shape(%c: tensor<1xi1>, %x: tensor<2xf32>) {
  // expected-error @below {{the condition has the result's shape}}
  %y = "nn.select"(%c, %x, %x) : (tensor<1xi1>, tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @cast_to_other_shape(%x: tensor<2xf32>) {
  // expected-error @below {{requires the same shape for all operands and results}}
  %y = nn.cast %x : tensor<2xf32> to tensor<3xi32>
  return
}
