// Narrow floats are for storage and for the operands of products.
// RUN: trainc-opt %s --split-input-file --verify-diagnostics

func.func @arithmetic(%x: tensor<2xbf16>) {
  // expected-error @below {{operand #0 must be}}
  %y = nn.add %x, %x : tensor<2xbf16>
  return
}

// -----

func.func @reduction(%x: tensor<2xbf16>) {
  // expected-error @below {{operand #0 must be}}
  %y = nn.reduce sum %x [0] : tensor<2xbf16> to tensor<bf16>
  return
}

// -----

func.func @narrow_to_narrow(%x: tensor<2xbf16>) {
  // expected-error @below {{converts a narrow float to and from f32 only}}
  %y = nn.cast %x : tensor<2xbf16> to tensor<2xf8E4M3FN>
  return
}

// -----

func.func @narrow_to_integer(%x: tensor<2xf16>) {
  // expected-error @below {{converts a narrow float to and from f32 only}}
  %y = nn.cast %x : tensor<2xf16> to tensor<2xi32>
  return
}

// -----

func.func @integer_to_narrow(%x: tensor<2xi32>) {
  // expected-error @below {{converts a narrow float to and from f32 only}}
  %y = nn.cast %x : tensor<2xi32> to tensor<2xbf16>
  return
}

// -----

func.func @narrow_by_wide(%x: tensor<2x2xbf16>, %w: tensor<2x2xf32>) {
  // expected-error @below {{cannot multiply 'bf16' by 'f32'}}
  %y = nn.matmul %x, %w : tensor<2x2xbf16>, tensor<2x2xf32> to tensor<2x2xf32>
  return
}

// -----

func.func @two_16_bit_formats(%x: tensor<2x2xbf16>, %w: tensor<2x2xf16>) {
  // expected-error @below {{cannot multiply 'bf16' by 'f16'}}
  %y = nn.matmul %x, %w : tensor<2x2xbf16>, tensor<2x2xf16> to tensor<2x2xf32>
  return
}

// -----

func.func @eight_bits_by_sixteen(%x: tensor<2x2xf8E4M3FN>, %w: tensor<2x2xbf16>) {
  // expected-error @below {{cannot multiply 'f8E4M3FN' by 'bf16'}}
  %y = nn.matmul %x, %w : tensor<2x2xf8E4M3FN>, tensor<2x2xbf16> to tensor<2x2xf32>
  return
}

// -----

func.func @narrow_sum(%x: tensor<2x2xbf16>) {
  // expected-error @below {{result #0 must be}}
  %y = nn.matmul %x, %x : tensor<2x2xbf16>, tensor<2x2xbf16> to tensor<2x2xbf16>
  return
}

// -----

!q = tensor<1x3x4x8xbf16>
!wide = tensor<1x3x4x8xf32>
func.func @attention(%q: !q, %v: !wide) {
  // expected-error @below {{all of {query, key, value, result} have same element type}}
  %y:2 = nn.attention %q, %q, %v {scale = 1.0} : (!q, !q, !wide) -> (!q, tensor<1x4x2x3xf32>)
  return
}

// -----

!q = tensor<1x3x4x8xbf16>
!wide = tensor<1x3x4x8xf32>
!rows = tensor<1x4x2x3xf32>
!delta = tensor<1x4x3xf32>
func.func @attention_gradient(%q: !q, %rows: !rows, %dy: !wide, %delta: !delta) {
  // expected-error @below {{result_grad, key_grad, value_grad} have same element type}}
  %y:3 = nn.attention_grad %q, %q, %q from %rows, %dy, %delta {scale = 1.0}
      : (!q, !q, !q, !rows, !wide, !delta) -> (!q, !q, !q)
  return
}
