// RUN: trainc-opt %s --nn-raise-attention | FileCheck %s

!x = tensor<1x6x1x8xf32>
!s = tensor<1x1x6x6xf32>
!i = tensor<1x1x6x6xi64>

// CHECK-LABEL: func @causal
// CHECK: nn.attention %arg0, %arg0, %arg0 {after = 0 : si64, scale
func.func @causal(%x: !x) -> !x {
  %column = nn.iota : tensor<1x1x6x1xi64>
  %query = nn.broadcast %column : tensor<1x1x6x1xi64> to !i
  %key = nn.transpose %query [0, 1, 3, 2] : !i to !i
  %hidden = nn.compare gt %key, %query : !i
  %low = nn.fill(0xFF800000 : f32) : !s
  %zero = nn.fill(0.0 : f32) : !s
  %bias = nn.select %hidden, %low, %zero : !s
  %y:2 = nn.attention %x, %x, %x bias %bias {scale = 1.0}
      : (!x, !x, !x, !s) -> (!x, tensor<1x1x2x6xf32>)
  return %y#0 : !x
}

// CHECK-LABEL: func @window
// CHECK: nn.attention %arg0, %arg0, %arg0 {after = 0 : si64, before = 2 : si64, scale
func.func @window(%x: !x) -> !x {
  %column = nn.iota : tensor<1x1x6x1xi64>
  %query = nn.broadcast %column : tensor<1x1x6x1xi64> to !i
  %key = nn.transpose %query [0, 1, 3, 2] : !i to !i
  %behind = nn.sub %query, %key : !i
  %two = nn.fill(2 : i64) : !i
  %old = nn.compare gt %behind, %two : !i
  %future = nn.compare gt %key, %query : !i
  %hidden = nn.or %old, %future : tensor<1x1x6x6xi1>
  %low = nn.fill(0xFF800000 : f32) : !s
  %zero = nn.fill(0.0 : f32) : !s
  %bias = nn.select %hidden, %low, %zero : !s
  %y:2 = nn.attention %x, %x, %x bias %bias {scale = 1.0}
      : (!x, !x, !x, !s) -> (!x, tensor<1x1x2x6xf32>)
  return %y#0 : !x
}

// The first query sees nothing.
// CHECK-LABEL: func @strictly_causal
// CHECK: nn.attention %arg0, %arg0, %arg0 {after = -1 : si64, scale
func.func @strictly_causal(%x: !x) -> !x {
  %column = nn.iota : tensor<1x1x6x1xi64>
  %query = nn.broadcast %column : tensor<1x1x6x1xi64> to !i
  %key = nn.transpose %query [0, 1, 3, 2] : !i to !i
  %hidden = nn.compare ge %key, %query : !i
  %low = nn.fill(0xFF800000 : f32) : !s
  %zero = nn.fill(0.0 : f32) : !s
  %bias = nn.select %hidden, %low, %zero : !s
  %y:2 = nn.attention %x, %x, %x bias %bias {scale = 1.0}
      : (!x, !x, !x, !s) -> (!x, tensor<1x1x2x6xf32>)
  return %y#0 : !x
}

// The mask's bound is tighter than the op's own.
// CHECK-LABEL: func @tightens
// CHECK: nn.attention %arg0, %arg0, %arg0 {after = 0 : si64, before = 1 : si64, scale
func.func @tightens(%x: !x) -> !x {
  %column = nn.iota : tensor<1x1x6x1xi64>
  %query = nn.broadcast %column : tensor<1x1x6x1xi64> to !i
  %key = nn.transpose %query [0, 1, 3, 2] : !i to !i
  %hidden = nn.compare gt %key, %query : !i
  %low = nn.fill(0xFF800000 : f32) : !s
  %zero = nn.fill(0.0 : f32) : !s
  %bias = nn.select %hidden, %low, %zero : !s
  %y:2 = nn.attention %x, %x, %x bias %bias {after = 3 : si64, before = 1 : si64, scale = 1.0}
      : (!x, !x, !x, !s) -> (!x, tensor<1x1x2x6xf32>)
  return %y#0 : !x
}

// What is no band stays a bias.
// CHECK-LABEL: func @band_and_bias
// CHECK: nn.attention %arg0, %arg0, %arg0 bias %arg1 {after = 0 : si64, scale
func.func @band_and_bias(%x: !x, %other: !s) -> !x {
  %column = nn.iota : tensor<1x1x6x1xi64>
  %query = nn.broadcast %column : tensor<1x1x6x1xi64> to !i
  %key = nn.transpose %query [0, 1, 3, 2] : !i to !i
  %hidden = nn.compare gt %key, %query : !i
  %low = nn.fill(0xFF800000 : f32) : !s
  %zero = nn.fill(0.0 : f32) : !s
  %band = nn.select %hidden, %low, %zero : !s
  %bias = nn.add %other, %band : !s
  %y:2 = nn.attention %x, %x, %x bias %bias {scale = 1.0}
      : (!x, !x, !x, !s) -> (!x, tensor<1x1x2x6xf32>)
  return %y#0 : !x
}

// Beside a visible key, -1e9 leaves a weight of exactly zero.
// CHECK-LABEL: func @finite
// CHECK: nn.attention %arg0, %arg0, %arg0 {after = 0 : si64, scale
func.func @finite(%x: !x) -> !x {
  %column = nn.iota : tensor<1x1x6x1xi64>
  %query = nn.broadcast %column : tensor<1x1x6x1xi64> to !i
  %key = nn.transpose %query [0, 1, 3, 2] : !i to !i
  %hidden = nn.compare gt %key, %query : !i
  %low = nn.fill(-1.0e9 : f32) : !s
  %zero = nn.fill(0.0 : f32) : !s
  %bias = nn.select %hidden, %low, %zero : !s
  %y:2 = nn.attention %x, %x, %x bias %bias {scale = 1.0}
      : (!x, !x, !x, !s) -> (!x, tensor<1x1x2x6xf32>)
  return %y#0 : !x
}

// The first query has no visible key, so it attends to the others.
// CHECK-LABEL: func @finite_with_blind_query_stays
// CHECK: nn.attention %arg0, %arg0, %arg0 bias %{{.+}} {scale
func.func @finite_with_blind_query_stays(%x: !x) -> !x {
  %column = nn.iota : tensor<1x1x6x1xi64>
  %query = nn.broadcast %column : tensor<1x1x6x1xi64> to !i
  %key = nn.transpose %query [0, 1, 3, 2] : !i to !i
  %hidden = nn.compare ge %key, %query : !i
  %low = nn.fill(-1.0e9 : f32) : !s
  %zero = nn.fill(0.0 : f32) : !s
  %bias = nn.select %hidden, %low, %zero : !s
  %y:2 = nn.attention %x, %x, %x bias %bias {scale = 1.0}
      : (!x, !x, !x, !s) -> (!x, tensor<1x1x2x6xf32>)
  return %y#0 : !x
}

// CHECK-LABEL: func @mild_penalty_stays
// CHECK: nn.attention %arg0, %arg0, %arg0 bias %{{.+}} {scale
func.func @mild_penalty_stays(%x: !x) -> !x {
  %column = nn.iota : tensor<1x1x6x1xi64>
  %query = nn.broadcast %column : tensor<1x1x6x1xi64> to !i
  %key = nn.transpose %query [0, 1, 3, 2] : !i to !i
  %hidden = nn.compare gt %key, %query : !i
  %low = nn.fill(-10.0 : f32) : !s
  %zero = nn.fill(0.0 : f32) : !s
  %bias = nn.select %hidden, %low, %zero : !s
  %y:2 = nn.attention %x, %x, %x bias %bias {scale = 1.0}
      : (!x, !x, !x, !s) -> (!x, tensor<1x1x2x6xf32>)
  return %y#0 : !x
}

// CHECK-LABEL: func @band_with_hole_stays
// CHECK: nn.attention %arg0, %arg0, %arg0 bias %{{.+}} {scale
func.func @band_with_hole_stays(%x: !x) -> !x {
  %column = nn.iota : tensor<1x1x6x1xi64>
  %query = nn.broadcast %column : tensor<1x1x6x1xi64> to !i
  %key = nn.transpose %query [0, 1, 3, 2] : !i to !i
  %behind = nn.sub %query, %key : !i
  %two = nn.fill(2 : i64) : !i
  %hidden = nn.compare eq %behind, %two : !i
  %low = nn.fill(0xFF800000 : f32) : !s
  %zero = nn.fill(0.0 : f32) : !s
  %bias = nn.select %hidden, %low, %zero : !s
  %y:2 = nn.attention %x, %x, %x bias %bias {scale = 1.0}
      : (!x, !x, !x, !s) -> (!x, tensor<1x1x2x6xf32>)
  return %y#0 : !x
}

// This depends on the key, and not on its distance.
// CHECK-LABEL: func @prefix_stays
// CHECK: nn.attention %arg0, %arg0, %arg0 bias %{{.+}} {scale
func.func @prefix_stays(%x: !x) -> !x {
  %column = nn.iota : tensor<1x1x6x1xi64>
  %query = nn.broadcast %column : tensor<1x1x6x1xi64> to !i
  %key = nn.transpose %query [0, 1, 3, 2] : !i to !i
  %two = nn.fill(2 : i64) : !i
  %hidden = nn.compare gt %key, %two : !i
  %low = nn.fill(0xFF800000 : f32) : !s
  %zero = nn.fill(0.0 : f32) : !s
  %bias = nn.select %hidden, %low, %zero : !s
  %y:2 = nn.attention %x, %x, %x bias %bias {scale = 1.0}
      : (!x, !x, !x, !s) -> (!x, tensor<1x1x2x6xf32>)
  return %y#0 : !x
}

// CHECK-LABEL: func @mask_from_data_stays
// CHECK: nn.attention %arg0, %arg0, %arg0 bias %{{.+}} {scale
func.func @mask_from_data_stays(%x: !x, %lengths: !i) -> !x {
  %column = nn.iota : tensor<1x1x6x1xi64>
  %query = nn.broadcast %column : tensor<1x1x6x1xi64> to !i
  %key = nn.transpose %query [0, 1, 3, 2] : !i to !i
  %hidden = nn.compare gt %lengths, %query : !i
  %low = nn.fill(0xFF800000 : f32) : !s
  %zero = nn.fill(0.0 : f32) : !s
  %bias = nn.select %hidden, %low, %zero : !s
  %y:2 = nn.attention %x, %x, %x bias %bias {scale = 1.0}
      : (!x, !x, !x, !s) -> (!x, tensor<1x1x2x6xf32>)
  return %y#0 : !x
}
