// Which ops are expanded when. The definitions are tested with the dialect.
// RUN: trainc-opt %s --nn-decompose | FileCheck %s --check-prefixes=CHECK,EARLY
// RUN: trainc-opt %s --nn-decompose=pointwise | FileCheck %s --check-prefixes=CHECK,LATE

!x = tensor<2x3xf32>

// CHECK-LABEL: func @row_wise
// CHECK-NOT: nn.{{detach|normalize|softmax|cross_entropy|logsumexp}}
// CHECK: return
func.func @row_wise(%x: !x, %t: tensor<2xi32>) -> tensor<2xf32> {
  %0 = nn.detach %x : !x
  %1 = nn.normalize %0 epsilon 0.0 : !x
  %2 = nn.softmax %1 : !x
  %y = nn.cross_entropy %2, %t ignored -100 smoothing 0.0 : !x, tensor<2xi32> to tensor<2xf32>
  return %y : tensor<2xf32>
}

// CHECK-LABEL: func @pointwise
// EARLY-NEXT: nn.silu %arg0
// LATE-NOT: nn.{{silu|sigmoid}}
// CHECK: return
func.func @pointwise(%x: !x) -> !x {
  %y = nn.silu %x : !x
  return %y : !x
}

!q = tensor<1x3x2x8xf32>

// CHECK-LABEL: func @attention_stays
// CHECK-NEXT: nn.attention
func.func @attention_stays(%q: !q) -> !q {
  %y:2 = nn.attention %q, %q, %q {scale = 1.0} : (!q, !q, !q) -> (!q, tensor<1x2x2x3xf32>)
  return %y#0 : !q
}
