// RUN: trainc-opt %s --nn-raise-attention --nn-simplify | FileCheck %s

// Two examples, three heads, five positions and a width of eight.
!q = tensor<2x3x5x8xf32>
!k = tensor<2x3x8x5xf32>
!s = tensor<2x3x5x5xf32>
!mask = tensor<2x3x5x5xi1>

// Positions go ahead of heads on the way in, and back on the way out.
// CHECK-LABEL: func @plain
// CHECK-DAG: %[[Q:.+]] = nn.transpose %arg0 [0, 2, 1, 3]
// CHECK-DAG: %[[K:.+]] = nn.transpose %arg1 [0, 3, 1, 2]
// CHECK-DAG: %[[V:.+]] = nn.transpose %arg2 [0, 2, 1, 3]
// CHECK: %[[Y:[a-z0-9_]+]], %{{.+}} = nn.attention %[[Q]], %[[K]], %[[V]] {scale = 1.000000e+00
// CHECK-NEXT: nn.transpose %[[Y]] [0, 2, 1, 3]
func.func @plain(%q: !q, %k: !k, %v: !q) -> !q {
  %product = nn.matmul %q, %k : !q, !k to !s
  %weights = nn.softmax %product : !s
  %y = nn.matmul %weights, %v : !s, !q to !q
  return %y : !q
}

// CHECK-LABEL: func @scales
// CHECK: nn.attention {{.*}}scale = 7.500000e-01
func.func @scales(%q: !q, %k: !k, %v: !q) -> !q {
  %product = nn.matmul %q, %k : !q, !k to !s
  %three = nn.fill(3.0 : f32) : !s
  %four = nn.fill(4.0 : f32) : !s
  %tripled = nn.mul %three, %product : !s
  %scores = nn.div %tripled, %four : !s
  %weights = nn.softmax %scores : !s
  %y = nn.matmul %weights, %v : !s, !q to !q
  return %y : !q
}

// CHECK-LABEL: func @bias
// CHECK: nn.attention {{.*}} bias %arg3 {
func.func @bias(%q: !q, %k: !k, %v: !q, %bias: !s) -> !q {
  %product = nn.matmul %q, %k : !q, !k to !s
  %scores = nn.add %bias, %product : !s
  %weights = nn.softmax %scores : !s
  %y = nn.matmul %weights, %v : !s, !q to !q
  return %y : !q
}

// A scale that follows the bias applies to it too.
// CHECK-LABEL: func @scaled_bias
// CHECK: %[[HALF:.+]] = nn.fill(5.000000e-01
// CHECK: %[[BIAS:.+]] = nn.mul %arg3, %[[HALF]]
// CHECK: nn.attention {{.*}} bias %[[BIAS]] {scale = 5.000000e-01
func.func @scaled_bias(%q: !q, %k: !k, %v: !q, %bias: !s) -> !q {
  %product = nn.matmul %q, %k : !q, !k to !s
  %half = nn.fill(0.5 : f32) : !s
  %biased = nn.add %product, %bias : !s
  %scores = nn.mul %biased, %half : !s
  %weights = nn.softmax %scores : !s
  %y = nn.matmul %weights, %v : !s, !q to !q
  return %y : !q
}

// Filling with minus infinity is adding it.
// CHECK-LABEL: func @masked_fill
// CHECK-DAG: %[[HIDDEN:.+]] = nn.fill(0xFF800000
// CHECK-DAG: %[[ZERO:.+]] = nn.fill(0.000000e+00
// CHECK: %[[BIAS:.+]] = nn.select %arg3, %[[HIDDEN]], %[[ZERO]]
// CHECK: nn.attention {{.*}} bias %[[BIAS]] {
func.func @masked_fill(%q: !q, %k: !k, %v: !q, %mask: !mask) -> !q {
  %product = nn.matmul %q, %k : !q, !k to !s
  %hidden = nn.fill(0xFF800000 : f32) : !s
  %scores = nn.select %mask, %hidden, %product : !s
  %weights = nn.softmax %scores : !s
  %y = nn.matmul %weights, %v : !s, !q to !q
  return %y : !q
}

// CHECK-LABEL: func @dropout
// CHECK: nn.attention {{.*}} keep %arg3 {
func.func @dropout(%q: !q, %k: !k, %v: !q, %keep: !s) -> !q {
  %product = nn.matmul %q, %k : !q, !k to !s
  %all = nn.softmax %product : !s
  %weights = nn.mul %keep, %all : !s
  %y = nn.matmul %weights, %v : !s, !q to !q
  return %y : !q
}

// In evaluation dropout keeps everything.
// CHECK-LABEL: func @idle_dropout
// CHECK: nn.attention
// CHECK-NOT: keep
// CHECK: return
func.func @idle_dropout(%q: !q, %k: !k, %v: !q) -> !q {
  %product = nn.matmul %q, %k : !q, !k to !s
  %ones = nn.fill(1.0 : f32) : !s
  %all = nn.softmax %product : !s
  %weights = nn.mul %all, %ones : !s
  %y = nn.matmul %weights, %v : !s, !q to !q
  return %y : !q
}

// A row that is filled throughout gets even weights, whatever its scores were.
// CHECK-LABEL: func @finite_fill_stays
// CHECK-NOT: nn.attention
// CHECK: nn.softmax
func.func @finite_fill_stays(%q: !q, %k: !k, %v: !q, %mask: !mask) -> !q {
  %product = nn.matmul %q, %k : !q, !k to !s
  %low = nn.fill(-1.0e9 : f32) : !s
  %scores = nn.select %mask, %low, %product : !s
  %weights = nn.softmax %scores : !s
  %y = nn.matmul %weights, %v : !s, !q to !q
  return %y : !q
}

// A number over the scores is no scale.
// CHECK-LABEL: func @reciprocal_stays
// CHECK-NOT: nn.attention
// CHECK: nn.softmax
func.func @reciprocal_stays(%q: !q, %k: !k, %v: !q) -> !q {
  %product = nn.matmul %q, %k : !q, !k to !s
  %two = nn.fill(2.0 : f32) : !s
  %scores = nn.div %two, %product : !s
  %weights = nn.softmax %scores : !s
  %y = nn.matmul %weights, %v : !s, !q to !q
  return %y : !q
}

// CHECK-LABEL: func @other_function_stays
// CHECK-NOT: nn.attention
// CHECK: nn.softmax
func.func @other_function_stays(%q: !q, %k: !k, %v: !q) -> !q {
  %product = nn.matmul %q, %k : !q, !k to !s
  %scores = nn.sin %product : !s
  %weights = nn.softmax %scores : !s
  %y = nn.matmul %weights, %v : !s, !q to !q
  return %y : !q
}

// The weights are needed whole.
// CHECK-LABEL: func @shared_weights_stay
// CHECK-NOT: nn.attention
// CHECK: nn.softmax
func.func @shared_weights_stay(%q: !q, %k: !k, %v: !q) -> (!q, !s) {
  %product = nn.matmul %q, %k : !q, !k to !s
  %weights = nn.softmax %product : !s
  %y = nn.matmul %weights, %v : !s, !q to !q
  return %y, %weights : !q, !s
}

// CHECK-LABEL: func @shared_scores_stay
// CHECK-NOT: nn.attention
// CHECK: nn.softmax
func.func @shared_scores_stay(%q: !q, %k: !k, %v: !q) -> (!q, !s) {
  %product = nn.matmul %q, %k : !q, !k to !s
  %weights = nn.softmax %product : !s
  %y = nn.matmul %weights, %v : !s, !q to !q
  return %y, %product : !q, !s
}

// A softmax between two linear layers: as attention they would be lost to FP8.
// CHECK-LABEL: func @linear_layers
// CHECK-NOT: nn.attention
// CHECK: return
nn.parameter @experts : tensor<4x3xf32> = constant [1.0]
func.func @linear_layers(%x: tensor<6x5xf32>, %router: tensor<5x4xf32>) -> tensor<6x3xf32> {
  %experts = nn.read @experts : tensor<4x3xf32>
  %scores = nn.matmul %x, %router : tensor<6x5xf32>, tensor<5x4xf32> to tensor<6x4xf32>
  %gates = nn.softmax %scores : tensor<6x4xf32>
  %y = nn.matmul %gates, %experts : tensor<6x4xf32>, tensor<4x3xf32> to tensor<6x3xf32>
  return %y : tensor<6x3xf32>
}
