// What cuBLASLt refuses is refused on every target.
// RUN: trainc-opt %s --split-input-file --verify-diagnostics

!a = tensor<16x32xf8E4M3FN>
!b = tensor<32x48xf8E4M3FN>
func.func @summed_axis_first(%a: !a, %b: !b, %s: tensor<1x1xf32>, %t: tensor<1x1xf32>) {
  // expected-error @below {{needs operands of [m, k] and [n, k], and a result of [m, n]}}
  %y = fp8.scaled_matmul %a, %b tensor scales(%s, %t)
      : (!a, !b, tensor<1x1xf32>, tensor<1x1xf32>) -> tensor<16x48xf32>
  return
}

// -----

!a = tensor<16x32xf8E4M3FN>
!b = tensor<48x32xf8E4M3FN>
func.func @result(%a: !a, %b: !b, %s: tensor<1x1xf32>, %t: tensor<1x1xf32>) {
  // expected-error @below {{needs operands of [m, k] and [n, k], and a result of [m, n]}}
  %y = fp8.scaled_matmul %a, %b tensor scales(%s, %t)
      : (!a, !b, tensor<1x1xf32>, tensor<1x1xf32>) -> tensor<48x16xf32>
  return
}

// -----

!a = tensor<32x32xf8E4M3FN>
!b = tensor<32x32xf8E4M3FN>
func.func @transposed_view(%a: !a, %b: !b, %s: tensor<1x1xf32>, %t: tensor<1x1xf32>) {
  %view = nn.transpose %a [1, 0] : !a to !b
  // expected-error @below {{needs row-major operands, but one is a strided view}}
  %y = fp8.scaled_matmul %a, %view tensor scales(%s, %t)
      : (!a, !b, tensor<1x1xf32>, tensor<1x1xf32>) -> tensor<32x32xf32>
  return
}

// -----

!a = tensor<16x32xf8E4M3FN>
!b = tensor<16x64xf8E4M3FN>
func.func @sliced_view(%a: !a, %b: !b, %s: tensor<1x1xf32>, %t: tensor<1x1xf32>) {
  %view = nn.slice %b axis 1 from 16 : !b to !a
  // expected-error @below {{needs row-major operands, but one is a strided view}}
  %y = fp8.scaled_matmul %view, %a tensor scales(%s, %t)
      : (!a, !a, tensor<1x1xf32>, tensor<1x1xf32>) -> tensor<16x16xf32>
  return
}

// -----

!a = tensor<282x32xf8E4M3FN>
!b = tensor<48x32xf8E4M3FN>
func.func @rows(%a: !a, %b: !b, %s: tensor<1x1xf32>, %t: tensor<1x1xf32>) {
  // expected-error @below {{has m = 282, which is no multiple of 16}}
  %y = fp8.scaled_matmul %a, %b tensor scales(%s, %t)
      : (!a, !b, tensor<1x1xf32>, tensor<1x1xf32>) -> tensor<282x48xf32>
  return
}

// -----

!a = tensor<16x32xf8E4M3FN>
!b = tensor<50x32xf8E4M3FN>
func.func @columns(%a: !a, %b: !b, %s: tensor<1x1xf32>, %t: tensor<1x1xf32>) {
  // expected-error @below {{has n = 50, which is no multiple of 16}}
  %y = fp8.scaled_matmul %a, %b tensor scales(%s, %t)
      : (!a, !b, tensor<1x1xf32>, tensor<1x1xf32>) -> tensor<16x50xf32>
  return
}

// -----

!a = tensor<3072x282xf8E5M2>
!b = tensor<48x282xf8E4M3FN>
func.func @tokens(%a: !a, %b: !b, %s: tensor<1x1xf32>, %t: tensor<1x1xf32>) {
  // expected-error @below {{has k = 282, which is no multiple of 16}}
  %y = fp8.scaled_matmul %a, %b tensor scales(%s, %t)
      : (!a, !b, tensor<1x1xf32>, tensor<1x1xf32>) -> tensor<3072x48xf32>
  return
}

// -----

!a = tensor<128x128xf8E4M3FN>
!b = tensor<144x128xf8E4M3FN>
func.func @part_of_a_block(%a: !a, %b: !b, %s: tensor<128x1xf32>, %t: tensor<144x1xf32>) {
  // expected-error @below {{has n = 144, which is no multiple of 128}}
  %y = fp8.scaled_matmul %a, %b block scales(%s, %t)
      : (!a, !b, tensor<128x1xf32>, tensor<144x1xf32>) -> tensor<128x144xf32>
  return
}

// -----

!a = tensor<16x32xf8E5M2>
!b = tensor<16x32xf8E5M2>
func.func @both_e5m2(%a: !a, %b: !b, %s: tensor<1x1xf32>, %t: tensor<1x1xf32>) {
  // expected-error @below {{cannot multiply E5M2 by E5M2}}
  %y = fp8.scaled_matmul %a, %b tensor scales(%s, %t)
      : (!a, !b, tensor<1x1xf32>, tensor<1x1xf32>) -> tensor<16x16xf32>
  return
}

// -----

!a = tensor<16x32xf8E4M3FN>
!b = tensor<16x32xbf16>
func.func @wider_operand(%a: !a, %b: !b, %s: tensor<1x1xf32>, %t: tensor<1x1xf32>) {
  // expected-error @below {{operand #1 must be matrix}}
  %y = fp8.scaled_matmul %a, %b tensor scales(%s, %t)
      : (!a, !b, tensor<1x1xf32>, tensor<1x1xf32>) -> tensor<16x16xf32>
  return
}

// -----

!a = tensor<16x32xf8E4M3FN>
!b = tensor<16x32xf8E4M3FN>
func.func @tensor_scales(%a: !a, %b: !b, %s: tensor<16x1xf32>, %t: tensor<1x1xf32>) {
  // expected-error @below {{has scales whose shape does not fit tensor scaling}}
  %y = fp8.scaled_matmul %a, %b tensor scales(%s, %t)
      : (!a, !b, tensor<16x1xf32>, tensor<1x1xf32>) -> tensor<16x16xf32>
  return
}

// -----

!a = tensor<16x32xf8E4M3FN>
!b = tensor<16x32xf8E4M3FN>
func.func @one_row_scale(%a: !a, %b: !b, %s: tensor<16x1xf32>, %t: tensor<1x1xf32>) {
  // expected-error @below {{has scales whose shape does not fit row scaling}}
  %y = fp8.scaled_matmul %a, %b row scales(%s, %t)
      : (!a, !b, tensor<16x1xf32>, tensor<1x1xf32>) -> tensor<16x16xf32>
  return
}

// -----

!a = tensor<16x32xf8E4M3FN>
!b = tensor<16x32xf8E4M3FN>
func.func @column_scales(%a: !a, %b: !b, %s: tensor<1x32xf32>, %t: tensor<16x1xf32>) {
  // expected-error @below {{has scales whose shape does not fit row scaling}}
  %y = fp8.scaled_matmul %a, %b row scales(%s, %t)
      : (!a, !b, tensor<1x32xf32>, tensor<16x1xf32>) -> tensor<16x16xf32>
  return
}

// -----

!a = tensor<128x256xf8E4M3FN>
!b = tensor<128x256xf8E4M3FN>
func.func @long_blocks(%a: !a, %b: !b, %s: tensor<128x1xf32>, %t: tensor<128x2xf32>) {
  // expected-error @below {{has scales whose shape does not fit block scaling}}
  %y = fp8.scaled_matmul %a, %b block scales(%s, %t)
      : (!a, !b, tensor<128x1xf32>, tensor<128x2xf32>) -> tensor<128x128xf32>
  return
}

// -----

!a = tensor<128x256xf8E4M3FN>
!b = tensor<128x256xf8E4M3FN>
func.func @two_squares(%a: !a, %b: !b, %s: tensor<1x2xf32>, %t: tensor<1x2xf32>) {
  // expected-error @below {{cannot have square blocks in both operands}}
  %y = fp8.scaled_matmul %a, %b block scales(%s, %t)
      : (!a, !b, tensor<1x2xf32>, tensor<1x2xf32>) -> tensor<128x128xf32>
  return
}
