// The constraints on quantising a matrix.
// RUN: trainc-opt %s --split-input-file --verify-diagnostics

func.func @amax_rank(%x: tensor<2x3x4xf32>) {
  // expected-error @below {{operand #0 must be matrix}}
  %y = fp8.amax %x : tensor<2x3x4xf32> to tensor<1x1xf32>
  return
}

// -----

func.func @amax_blocks(%x: tensor<6x4xf32>) {
  // expected-error @below {{cannot cut an axis of 6 into 4 equal blocks}}
  %y = fp8.amax %x : tensor<6x4xf32> to tensor<4x1xf32>
  return
}

// -----

func.func @amax_no_blocks(%x: tensor<6x4xf32>) {
  // expected-error @below {{cannot cut an axis of 4 into 0 equal blocks}}
  %y = fp8.amax %x : tensor<6x4xf32> to tensor<1x0xf32>
  return
}

// -----

func.func @scale_fallback(%x: tensor<6x1xf32>, %old: tensor<1x1xf32>) {
  // expected-error @below {{needs a fallback of its own type}}
  %y = fp8.scale %x or %old : tensor<1x1xf32> limit 448.0 floor 0.0 : tensor<6x1xf32>
  return
}

// -----

func.func @scale_zero_limit(%x: tensor<1x1xf32>) {
  // expected-error @below {{needs a finite, positive limit}}
  %y = fp8.scale %x limit 0.0 floor 0.0 : tensor<1x1xf32>
  return
}

// -----

func.func @scale_negative_limit(%x: tensor<1x1xf32>) {
  // expected-error @below {{needs a finite, positive limit}}
  %y = fp8.scale %x limit -448.0 floor 0.0 : tensor<1x1xf32>
  return
}

// -----

func.func @scale_infinite_limit(%x: tensor<1x1xf32>) {
  // expected-error @below {{needs a finite, positive limit}}
  %y = fp8.scale %x limit 0x7FF0000000000000 floor 0.0 : tensor<1x1xf32>
  return
}

// -----

func.func @cast_blocks(%x: tensor<6x4xf32>, %s: tensor<1x3xf32>) {
  // expected-error @below {{cannot cut an axis of 4 into 3 equal blocks}}
  %y = fp8.cast %x, %s : tensor<6x4xf32>, tensor<1x3xf32> to tensor<6x4xf8E4M3FN>
  return
}

// -----

func.func @cast_shape(%x: tensor<6x4xf32>, %s: tensor<1x1xf32>) {
  // expected-error @below {{all of {input, result} have same shape}}
  %y = fp8.cast %x, %s : tensor<6x4xf32>, tensor<1x1xf32> to tensor<4x6xf8E4M3FN>
  return
}

// -----

func.func @cast_to_16_bits(%x: tensor<6x4xf32>, %s: tensor<1x1xf32>) {
  // expected-error @below {{result #0 must be matrix}}
  %y = fp8.cast %x, %s : tensor<6x4xf32>, tensor<1x1xf32> to tensor<6x4xbf16>
  return
}

// -----

func.func @cast_narrow_scale(%x: tensor<6x4xf32>, %s: tensor<1x1xbf16>) {
  // expected-error @below {{operand #1 must be matrix}}
  %y = fp8.cast %x, %s : tensor<6x4xf32>, tensor<1x1xbf16> to tensor<6x4xf8E4M3FN>
  return
}

// -----

func.func @transpose_shape(%x: tensor<6x4xf8E4M3FN>) {
  // expected-error @below {{needs a result with its input's axes swapped}}
  %y = fp8.transpose %x : tensor<6x4xf8E4M3FN> to tensor<6x4xf8E4M3FN>
  return
}

// -----

func.func @transpose_format(%x: tensor<6x4xf8E4M3FN>) {
  // expected-error @below {{requires the same element type}}
  %y = fp8.transpose %x : tensor<6x4xf8E4M3FN> to tensor<4x6xf8E5M2>
  return
}

// -----

func.func @pad_shrinks(%x: tensor<6x20xf32>) {
  // expected-error @below {{cannot shrink an axis of 20 to 16}}
  %y = fp8.pad %x : tensor<6x20xf32> to tensor<16x16xf32>
  return
}

// -----

func.func @pad_format(%x: tensor<6x4xf8E4M3FN>) {
  // expected-error @below {{requires the same element type}}
  %y = fp8.pad %x : tensor<6x4xf8E4M3FN> to tensor<16x16xf8E5M2>
  return
}
