// RUN: trainc-opt %s --nn-chunk-loss='chunk-elements=256 least-rows=2' | FileCheck %s

!x = tensor<7x8xf32>
!w = tensor<8x64xf32>
!logits = tensor<7x64xf32>

// At most four rows fit, so seven are cut into four and three. Each chunk is summed by itself.
// CHECK-LABEL: func @summed_loss
// CHECK: %[[X0:.+]] = nn.slice %{{.+}} axis 0 from 0 {nn.chunk = 0{{.*}} to tensor<4x8xf32>
// CHECK: %[[LOGITS0:.+]] = nn.matmul %[[X0]], %arg1 {nn.chunk = 0
// CHECK: %[[TARGETS0:.+]] = nn.slice %{{.+}} axis 0 from 0
// CHECK: %[[ROWS0:.+]] = nn.cross_entropy %[[LOGITS0]], %[[TARGETS0]]
// CHECK: %[[SUM0:.+]] = nn.reduce sum %[[ROWS0]] [0] {nn.chunk = 0
// CHECK: %[[X1:.+]] = nn.slice %{{.+}} axis 0 from 4 {nn.chunk = 1{{.*}} to tensor<3x8xf32>
// CHECK: %[[LOGITS1:.+]] = nn.matmul %[[X1]], %arg1 {nn.chunk = 1
// CHECK: %[[TARGETS1:.+]] = nn.slice %{{.+}} axis 0 from 4
// CHECK: %[[ROWS1:.+]] = nn.cross_entropy %[[LOGITS1]], %[[TARGETS1]]
// CHECK: %[[SUM1:.+]] = nn.reduce sum %[[ROWS1]] [0] {nn.chunk = 1
// CHECK-NEXT: %[[LOSS:.+]] = nn.add %[[SUM0]], %[[SUM1]] : tensor<f32>
// CHECK-NEXT: return %[[LOSS]]
func.func @summed_loss(%x: !x, %w: !w, %t: tensor<7xi32>) -> tensor<f32> {
  %logits = nn.matmul %x, %w : !x, !w to !logits
  %rows = nn.cross_entropy %logits, %t ignored -100 smoothing 0.0
      : !logits, tensor<7xi32> to tensor<7xf32>
  %loss = nn.reduce sum %rows [0] : tensor<7xf32> to tensor<f32>
  return %loss : tensor<f32>
}

// What has shrunk to a number a row is joined for a user that needs all rows.
// CHECK-LABEL: func @shrunk_rows_are_joined
// CHECK: %[[FIRST:.+]] = nn.logsumexp
// CHECK: %[[SECOND:.+]] = nn.logsumexp
// CHECK: nn.concat %[[FIRST]], %[[SECOND]] axis 0
// CHECK: nn.cumsum %{{.+}} axis 0 : tensor<7xf32>
func.func @shrunk_rows_are_joined(%x: !x, %w: !w) -> tensor<7xf32> {
  %logits = nn.matmul %x, %w : !x, !w to !logits
  %rows = nn.logsumexp %logits : !logits to tensor<7xf32>
  %y = nn.cumsum %rows axis 0 : tensor<7xf32>
  return %y : tensor<7xf32>
}

// The bias is broadcast to each chunk, so not even its gradient has the full size.
// CHECK-LABEL: func @bias_and_soft_cap
// CHECK-NOT: tensor<7x64xf32>
// CHECK: nn.broadcast %arg2 {{.*}} to tensor<4x64xf32>
// CHECK: nn.tanh {{.*}} : tensor<4x64xf32>
// CHECK: nn.broadcast %arg2 {{.*}} to tensor<3x64xf32>
// CHECK: nn.tanh {{.*}} : tensor<3x64xf32>
// CHECK-NOT: tensor<7x64xf32>
func.func @bias_and_soft_cap(%x: !x, %w: !w, %bias: tensor<1x64xf32>) -> tensor<f32> {
  %wide = nn.broadcast %bias : tensor<1x64xf32> to !logits
  %product = nn.matmul %x, %w : !x, !w to !logits
  %logits = nn.add %product, %wide : !logits
  %capped = nn.tanh %logits : !logits
  %loss = nn.reduce sum %capped [0, 1] : !logits to tensor<f32>
  return %loss : tensor<f32>
}

// The rows are split into examples and positions, and a chunk does not end where an example does.
// CHECK-LABEL: func @rows_on_two_axes
// CHECK-COUNT-3: nn.logsumexp {{.*}} : tensor<1x4x64xf32> to tensor<1x4xf32>
// CHECK: %[[JOINED:.+]] = nn.concat {{.*}} axis 1
// CHECK: nn.reshape %[[JOINED]] : tensor<1x12xf32> to tensor<2x6xf32>
func.func @rows_on_two_axes(%x: tensor<12x8xf32>, %w: !w) -> tensor<2x6xf32> {
  %flat = nn.matmul %x, %w : tensor<12x8xf32>, !w to tensor<12x64xf32>
  %logits = nn.reshape %flat : tensor<12x64xf32> to tensor<2x6x64xf32>
  %y = nn.logsumexp %logits : tensor<2x6x64xf32> to tensor<2x6xf32>
  return %y : tensor<2x6xf32>
}

// One row is more than a chunk should hold, but the weights are not read again for one.
// CHECK-LABEL: func @least_rows
// CHECK-COUNT-2: nn.matmul {{.*}} to tensor<2x512xf32>
func.func @least_rows(%x: tensor<4x8xf32>, %w: tensor<8x512xf32>) -> tensor<f32> {
  %logits = nn.matmul %x, %w : tensor<4x8xf32>, tensor<8x512xf32> to tensor<4x512xf32>
  %loss = nn.reduce sum %logits [0, 1] : tensor<4x512xf32> to tensor<f32>
  return %loss : tensor<f32>
}

// CHECK-LABEL: func @small_product_stays
// CHECK-NOT: nn.chunk
func.func @small_product_stays(%x: tensor<4x8xf32>, %w: !w) -> tensor<f32> {
  %logits = nn.matmul %x, %w : tensor<4x8xf32>, !w to tensor<4x64xf32>
  %loss = nn.reduce sum %logits [0, 1] : tensor<4x64xf32> to tensor<f32>
  return %loss : tensor<f32>
}

// CHECK-LABEL: func @mixed_rows_stay
// CHECK-NOT: nn.chunk
func.func @mixed_rows_stay(%x: !x, %w: !w) -> tensor<f32> {
  %logits = nn.matmul %x, %w : !x, !w to !logits
  %running = nn.cumsum %logits axis 0 : !logits
  %loss = nn.reduce sum %running [0, 1] : !logits to tensor<f32>
  return %loss : tensor<f32>
}

// The logits would have to wait for the sum of all chunks.
// CHECK-LABEL: func @use_after_the_sum_stays
// CHECK-NOT: nn.chunk
func.func @use_after_the_sum_stays(%x: !x, %w: !w) -> tensor<f32> {
  %logits = nn.matmul %x, %w : !x, !w to !logits
  %columns = nn.reduce sum %logits [0] : !logits to tensor<64xf32>
  %row = nn.reshape %columns : tensor<64xf32> to tensor<1x64xf32>
  %wide = nn.broadcast %row : tensor<1x64xf32> to !logits
  %y = nn.mul %logits, %wide : !logits
  %loss = nn.reduce sum %y [0, 1] : !logits to tensor<f32>
  return %loss : tensor<f32>
}
