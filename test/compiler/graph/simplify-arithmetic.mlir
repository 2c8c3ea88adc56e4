// RUN: trainc-opt %s --nn-simplify | FileCheck %s

!x = tensor<2x3xf32>

// CHECK-LABEL: func @folds_constants
// CHECK-NEXT: %[[Y:.+]] = nn.fill(1.500000e+00 : f32) : tensor<2x3xf32>
// CHECK-NEXT: return %[[Y]]
func.func @folds_constants() -> !x {
  %three = nn.fill(3 : i64) : tensor<2x3xi64>
  %two = nn.fill(2.0 : f32) : !x
  %real = nn.cast %three : tensor<2x3xi64> to !x
  %y = nn.div %real, %two : !x
  return %y : !x
}

// Each step rounds to f32, as a kernel's does: the 1 is lost.
// CHECK-LABEL: func @folds_in_f32
// CHECK-NEXT: nn.fill(0.000000e+00 : f32)
// CHECK-NEXT: return
func.func @folds_in_f32() -> !x {
  %large = nn.fill(1.0e8 : f32) : !x
  %one = nn.fill(1.0 : f32) : !x
  %sum = nn.add %large, %one : !x
  %y = nn.sub %sum, %large : !x
  return %y : !x
}

// A kernel's exponential may differ from the compiler's in the last bit.
// CHECK-LABEL: func @exp_stays
// CHECK: nn.exp
func.func @exp_stays() -> !x {
  %one = nn.fill(1.0 : f32) : !x
  %y = nn.exp %one : !x
  return %y : !x
}

// A double cannot tell these two apart.
// CHECK-LABEL: func @large_integers_stay
// CHECK: nn.compare eq
func.func @large_integers_stay() -> tensor<i1> {
  %a = nn.fill(9007199254740992 : i64) : tensor<i64>
  %b = nn.fill(9007199254740993 : i64) : tensor<i64>
  %y = nn.compare eq %a, %b : tensor<i64>
  return %y : tensor<i1>
}

// CHECK-LABEL: func @neutral_operands
// CHECK-NEXT: return %arg0
func.func @neutral_operands(%x: !x) -> !x {
  %zero = nn.fill(0.0 : f32) : !x
  %one = nn.fill(1.0 : f32) : !x
  %0 = nn.add %zero, %x : !x
  %1 = nn.sub %0, %zero : !x
  %2 = nn.mul %one, %1 : !x
  %3 = nn.div %2, %one : !x
  return %3 : !x
}

// CHECK-LABEL: func @neutral_on_the_right_alone
// CHECK: nn.sub
// CHECK: nn.div
func.func @neutral_on_the_right_alone(%x: !x) -> (!x, !x) {
  %zero = nn.fill(0.0 : f32) : !x
  %one = nn.fill(1.0 : f32) : !x
  %negated = nn.sub %zero, %x : !x
  %inverse = nn.div %one, %x : !x
  return %negated, %inverse : !x, !x
}

// A NaN is never hidden.
// CHECK-LABEL: func @product_with_zero_stays
// CHECK: nn.mul %arg0
func.func @product_with_zero_stays(%x: !x) -> !x {
  %zero = nn.fill(0.0 : f32) : !x
  %y = nn.mul %x, %zero : !x
  return %y : !x
}

// CHECK-LABEL: func @known_condition
// CHECK-NEXT: return %arg1
func.func @known_condition(%a: !x, %b: !x) -> !x {
  %never = nn.fill(false) : tensor<2x3xi1>
  %y = nn.select %never, %a, %b : !x
  return %y : !x
}

// CHECK-LABEL: func @cube
// CHECK-NEXT: %[[SQUARE:.+]] = nn.mul %arg0, %arg0
// CHECK-NEXT: %[[Y:.+]] = nn.mul %[[SQUARE]], %arg0
// CHECK-NEXT: return %[[Y]]
func.func @cube(%x: !x) -> !x {
  %exponent = nn.fill(3.0 : f32) : !x
  %y = nn.pow %x, %exponent : !x
  return %y : !x
}

// CHECK-LABEL: func @inverse_square
// CHECK-DAG: %[[ONE:.+]] = nn.fill(1.000000e+00
// CHECK-DAG: %[[SQUARE:.+]] = nn.mul %arg0, %arg0
// CHECK: nn.div %[[ONE]], %[[SQUARE]]
func.func @inverse_square(%x: !x) -> !x {
  %exponent = nn.fill(-2.0 : f32) : !x
  %y = nn.pow %x, %exponent : !x
  return %y : !x
}

// CHECK-LABEL: func @roots
// CHECK-DAG: %[[ROOT:.+]] = nn.sqrt %arg0
// CHECK-DAG: %[[INVERSE:.+]] = nn.rsqrt %arg0
// CHECK: return %[[ROOT]], %[[INVERSE]]
func.func @roots(%x: !x) -> (!x, !x) {
  %half = nn.fill(0.5 : f32) : !x
  %minus_half = nn.fill(-0.5 : f32) : !x
  %root = nn.pow %x, %half : !x
  %inverse = nn.pow %x, %minus_half : !x
  return %root, %inverse : !x, !x
}

// CHECK-LABEL: func @other_powers_stay
// CHECK: nn.pow
func.func @other_powers_stay(%x: !x) -> !x {
  %exponent = nn.fill(2.7 : f32) : !x
  %y = nn.pow %x, %exponent : !x
  return %y : !x
}

// CHECK-LABEL: func @scatter_into_other_term
// CHECK-NEXT: %[[Y:.+]] = nn.scatter_add %arg0[%arg1], %arg2 axis 0
// CHECK-NEXT: return %[[Y]]
func.func @scatter_into_other_term(%x: tensor<5xf32>, %i: tensor<2xi32>, %u: tensor<2xf32>)
    -> tensor<5xf32> {
  %zeros = nn.fill(0.0 : f32) : tensor<5xf32>
  %scattered = nn.scatter_add %zeros[%i], %u axis 0 : tensor<5xf32>, tensor<2xi32>, tensor<2xf32>
  %y = nn.add %scattered, %x : tensor<5xf32>
  return %y : tensor<5xf32>
}

// CHECK-LABEL: func @scatter_into_ones_stays
// CHECK: %[[SCATTERED:.+]] = nn.scatter_add
// CHECK: nn.add %[[SCATTERED]], %arg0
func.func @scatter_into_ones_stays(%x: tensor<5xf32>, %i: tensor<2xi32>, %u: tensor<2xf32>)
    -> tensor<5xf32> {
  %ones = nn.fill(1.0 : f32) : tensor<5xf32>
  %scattered = nn.scatter_add %ones[%i], %u axis 0 : tensor<5xf32>, tensor<2xi32>, tensor<2xf32>
  %y = nn.add %scattered, %x : tensor<5xf32>
  return %y : tensor<5xf32>
}
