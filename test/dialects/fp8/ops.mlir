// Every op prints as it is parsed, in its own form and through the generic one.
// RUN: trainc-opt %s | FileCheck %s
// RUN: trainc-opt %s --mlir-print-op-generic | trainc-opt | FileCheck %s
// RUN: trainc-opt %s --nn-simplify | FileCheck %s --check-prefix=FOLD

// CHECK-LABEL: func @quantize
func.func @quantize(%x: tensor<6x4xbf16>, %old: tensor<6x1xf32>) {
  // CHECK: %0 = fp8.amax %arg0 : tensor<6x4xbf16> to tensor<6x1xf32>
  %0 = fp8.amax %x : tensor<6x4xbf16> to tensor<6x1xf32>
  // CHECK: fp8.scale %0 limit 4.480000e+02 floor 5.000000e-01 : tensor<6x1xf32>
  %1 = fp8.scale %0 limit 448.0 floor 0.5 : tensor<6x1xf32>
  // CHECK: fp8.scale %0 or %arg1 : tensor<6x1xf32> limit 4.480000e+02 floor 0.000000e+00
  // CHECK-SAME: {power_of_two}
  %2 = fp8.scale %0 or %old : tensor<6x1xf32> limit 448.0 floor 0.0 {power_of_two} : tensor<6x1xf32>
  // CHECK: fp8.cast %arg0, %2 : tensor<6x4xbf16>, tensor<6x1xf32> to tensor<6x4xf8E4M3FN>
  %3 = fp8.cast %x, %2 : tensor<6x4xbf16>, tensor<6x1xf32> to tensor<6x4xf8E4M3FN>
  // CHECK: fp8.pad %3 : tensor<6x4xf8E4M3FN> to tensor<32x16xf8E4M3FN>
  %4 = fp8.pad %3 : tensor<6x4xf8E4M3FN> to tensor<32x16xf8E4M3FN>
  // CHECK: fp8.transpose %4 : tensor<32x16xf8E4M3FN> to tensor<16x32xf8E4M3FN>
  %5 = fp8.transpose %4 : tensor<32x16xf8E4M3FN> to tensor<16x32xf8E4M3FN>
  return
}

!a = tensor<128x256xf8E5M2>
!b = tensor<128x256xf8E4M3FN>
!y = tensor<128x128xf32>
!one = tensor<1x1xf32>
!rows = tensor<128x1xf32>
!strips = tensor<128x2xf32>
!squares = tensor<1x2xf32>

// CHECK-LABEL: func @products
func.func @products(%a: !a, %b: !b, %one: !one, %rows: !rows, %strips: !strips,
                    %squares: !squares) {
  // CHECK: fp8.scaled_matmul %arg0, %arg1 tensor scales(%arg2, %arg2)
  %0 = fp8.scaled_matmul %a, %b tensor scales(%one, %one) : (!a, !b, !one, !one) -> !y
  // CHECK: fp8.scaled_matmul %arg1, %arg0 row scales(%arg3, %arg3) :
  %1 = fp8.scaled_matmul %b, %a row scales(%rows, %rows) : (!b, !a, !rows, !rows) -> !y
  // CHECK: fp8.scaled_matmul %arg1, %arg1 block scales(%arg4, %arg5) :
  %2 = fp8.scaled_matmul %b, %b block scales(%strips, %squares) : (!b, !b, !strips, !squares) -> !y
  // CHECK: fp8.scaled_matmul %arg1, %arg1 block scales(%arg5, %arg4) :
  %3 = fp8.scaled_matmul %b, %b block scales(%squares, %strips) : (!b, !b, !squares, !strips) -> !y
  // CHECK: fp8.scaled_matmul %arg1, %arg1 block scales(%arg4, %arg4) :
  %4 = fp8.scaled_matmul %b, %b block scales(%strips, %strips) : (!b, !b, !strips, !strips) -> !y
  return
}

// FOLD-LABEL: func @nothing_to_pad
// FOLD-NEXT: return %arg0
func.func @nothing_to_pad(%b: !b) -> !b {
  %y = fp8.pad %b : !b to !b
  return %y : !b
}
