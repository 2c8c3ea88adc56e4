// Every op prints as it is parsed, in its own form and through the generic one.
// RUN: trainc-opt %s | FileCheck %s
// RUN: trainc-opt %s --mlir-print-op-generic | trainc-opt | FileCheck %s

!x = tensor<2x3x4xbf16>
!w = tensor<2x4x5xbf16>
!sum = tensor<2x3x5xf32>

// CHECK-LABEL: func @wide
func.func @wide(%x: !x, %w: !w, %bias: tensor<5xbf16>, %sum: !sum) {
  // CHECK: lib.gemm %arg0, %arg1 bias %arg2 :
  %0 = lib.gemm %x, %w bias %bias : (!x, !w, tensor<5xbf16>) -> tensor<2x3x5xbf16>
  // CHECK: lib.gemm %arg0, %arg1 addend %arg3 :
  %1 = lib.gemm %x, %w addend %sum : (!x, !w, !sum) -> !sum
  return
}

!a = tensor<128x256xf8E5M2>
!b = tensor<256x384xf8E4M3FN>
!y = tensor<128x384xbf16>
!one = tensor<1x1xf32>

// CHECK-LABEL: func @scaled
func.func @scaled(%a: !a, %b: !b, %one: !one, %strips: tensor<2x128xf32>,
                  %squares: tensor<3x4xf32>) {
  // CHECK: lib.gemm %arg0, %arg1 scales(%arg2 tensor, %arg2 tensor) {fast_accumulation}
  %0 = lib.gemm %a, %b scales(%one tensor, %one tensor) {fast_accumulation}
      : (!a, !b, !one, !one) -> !y
  // CHECK: scales(%arg3 block1x128, %arg4 block128x128)
  %1 = lib.gemm %a, %b scales(%strips block1x128, %squares block128x128)
      : (!a, !b, tensor<2x128xf32>, tensor<3x4xf32>) -> !y
  return
}

!q = tensor<1x3x4x8xf16>
!k = tensor<1x3x2x8xf16>
!rows = tensor<1x4x3xf32>

// CHECK-LABEL: func @attention
func.func @attention(%q: !q, %k: !k) {
  // CHECK: lib.attention %arg0, %arg1, %arg1 {before = 2 : si64, causal, scale = 5.0
  %y:2 = lib.attention %q, %k, %k {before = 2 : si64, causal, scale = 0.5}
      : (!q, !k, !k) -> (!q, !rows)
  // CHECK: lib.attention_grad %arg0, %arg1, %arg1, %{{.+}}, %arg0, %{{.+}} {scale = 5.0
  %g:3 = lib.attention_grad %q, %k, %k, %y#0, %q, %y#1 {scale = 0.5}
      : (!q, !k, !k, !q, !q, !rows) -> (!q, !k, !k)
  return
}
