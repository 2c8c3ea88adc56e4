// RUN: trainc-opt %s --split-input-file --cuda-lower-attention \
// RUN:   | FileCheck %s --implicit-check-not=nn.attention --implicit-check-not=lib.

!q = tensor<1x6x4x8xbf16>
!k = tensor<1x6x2x8xbf16>
!rows = tensor<1x4x2x6xf32>
!delta = tensor<1x4x6xf32>

// The keys are not repeated for the heads that share them, and neither are their gradients.
// CHECK-LABEL: module @in_cudnn {
// CHECK: func @entry$micro(
// CHECK: lib.attention {{.+}} {before = 3 : si64, causal, scale = 5.0
// CHECK: lib.attention_grad
// CHECK-SAME: -> (tensor<1x6x4x8xbf16>, tensor<1x6x2x8xbf16>, tensor<1x6x2x8xbf16>)
// CHECK: func @entry$micro$without_cudnn(
// CHECK-COUNT-7: nn.matmul
module @in_cudnn {
  func.func @entry$micro(%q: !q, %k: !k, %delta: !delta) -> (!q, !q, !q, !q) {
    %y:2 = nn.attention %q, %k, %k {after = 0 : si64, before = 3 : si64, scale = 0.5}
        : (!q, !k, !k) -> (!q, !rows)
    %g:3 = nn.attention_grad %q, %k, %k from %y#1, %q, %delta
        {after = 0 : si64, before = 3 : si64, scale = 0.5}
        : (!q, !k, !k, !rows, !q, !delta) -> (!q, !q, !q)
    return %y#0, %g#0, %g#1, %g#2 : !q, !q, !q, !q
  }
}

// -----

!wide = tensor<1x6x1x8xf32>
!narrow = tensor<1x6x1x8xf16>
!odd = tensor<1x6x1x12xf16>
!scores = tensor<1x1x6x6xf32>
!rows = tensor<1x1x2x6xf32>

// CHECK-LABEL: module @in_blocks
// CHECK-SAME: as it has f32 operands
// CHECK-SAME: as it has dropout
// CHECK-SAME: as it has a mask or bias beyond causality and a window
// CHECK-SAME: as it has heads of width 12
// CHECK-NOT: without_cudnn
module @in_blocks {
  func.func @entry$eval(%w: !wide, %n: !narrow, %o: !odd, %s: !scores)
      -> (!wide, !narrow, !narrow, !odd) {
    %a:2 = nn.attention %w, %w, %w {scale = 1.0} : (!wide, !wide, !wide) -> (!wide, !rows)
    %b:2 = nn.attention %n, %n, %n keep %s {scale = 1.0}
        : (!narrow, !narrow, !narrow, !scores) -> (!narrow, !rows)
    %c:2 = nn.attention %n, %n, %n {after = 2 : si64, scale = 1.0}
        : (!narrow, !narrow, !narrow) -> (!narrow, !rows)
    %d:2 = nn.attention %o, %o, %o {scale = 1.0} : (!odd, !odd, !odd) -> (!odd, !rows)
    return %a#0, %b#0, %c#0, %d#0 : !wide, !narrow, !narrow, !odd
  }
}

// -----

!q = tensor<1x512x1x8xf32>

// A block of queries takes only the keys that it can see.
// CHECK-LABEL: module @long
// CHECK: nn.matmul {{.+}} to tensor<1x256x256xf32>
// CHECK: nn.matmul {{.+}} to tensor<1x256x512xf32>
// CHECK-NOT: 512x512
module @long {
  func.func @entry$eval(%q: !q) -> !q {
    %y:2 = nn.attention %q, %q, %q {after = 0 : si64, scale = 1.0}
        : (!q, !q, !q) -> (!q, tensor<1x1x2x512xf32>)
    return %y#0 : !q
  }
}
