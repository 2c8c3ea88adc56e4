// RUN: trainc-opt %s --nn-simplify | FileCheck %s

!x = tensor<2x3xf32>

// CHECK-LABEL: func @view_of_fill
// CHECK-NEXT: nn.fill(7.000000e+00 : f32) : tensor<3x2xf32>
// CHECK-NEXT: return
func.func @view_of_fill() -> tensor<3x2xf32> {
  %seven = nn.fill(7.0 : f32) : !x
  %y = nn.transpose %seven [1, 0] : !x to tensor<3x2xf32>
  return %y : tensor<3x2xf32>
}

// The product is computed once a row, not once an element.
// CHECK-LABEL: func @before_broadcast
// CHECK: %[[SMALL:.+]] = nn.mul %arg0, %{{.+}} : tensor<2x1xf32>
// CHECK-NEXT: nn.broadcast %[[SMALL]]
func.func @before_broadcast(%column: tensor<2x1xf32>) -> !x {
  %wide = nn.broadcast %column : tensor<2x1xf32> to !x
  %two = nn.fill(2.0 : f32) : !x
  %y = nn.mul %wide, %two : !x
  return %y : !x
}

// CHECK-LABEL: func @different_broadcasts_stay
// CHECK: nn.add {{.*}} : tensor<2x3xf32>
func.func @different_broadcasts_stay(%column: tensor<2x1xf32>, %row: tensor<1x3xf32>) -> !x {
  %a = nn.broadcast %column : tensor<2x1xf32> to !x
  %b = nn.broadcast %row : tensor<1x3xf32> to !x
  %y = nn.add %a, %b : !x
  return %y : !x
}

// The transposes pass the sum, and meet their inverse.
// CHECK-LABEL: func @before_transpose
// CHECK-NEXT: %[[Y:.+]] = nn.add %arg0, %arg1
// CHECK-NEXT: return %[[Y]]
func.func @before_transpose(%a: !x, %b: !x) -> !x {
  %0 = nn.transpose %a [1, 0] : !x to tensor<3x2xf32>
  %1 = nn.transpose %b [1, 0] : !x to tensor<3x2xf32>
  %sum = nn.add %0, %1 : tensor<3x2xf32>
  %y = nn.transpose %sum [1, 0] : tensor<3x2xf32> to !x
  return %y : !x
}

// The shapes agree, but the permutations do not.
// CHECK-LABEL: func @different_transposes_stay
// CHECK: %[[A:.+]] = nn.transpose %arg0 [1, 0, 2]
// CHECK: %[[B:.+]] = nn.transpose %arg0 [0, 2, 1]
// CHECK: nn.add %[[A]], %[[B]]
func.func @different_transposes_stay(%x: tensor<2x2x2xf32>) -> tensor<2x2x2xf32> {
  %a = nn.transpose %x [1, 0, 2] : tensor<2x2x2xf32> to tensor<2x2x2xf32>
  %b = nn.transpose %x [0, 2, 1] : tensor<2x2x2xf32> to tensor<2x2x2xf32>
  %y = nn.add %a, %b : tensor<2x2x2xf32>
  return %y : tensor<2x2x2xf32>
}

// The pieces are written in their final layout, in which the first axis is the last.
// CHECK-LABEL: func @transposed_concat
// CHECK-DAG: %[[A:.+]] = nn.transpose %arg0 [1, 2, 0]
// CHECK-DAG: %[[B:.+]] = nn.transpose %arg1 [1, 2, 0]
// CHECK: nn.concat %[[A]], %[[B]] axis 2
func.func @transposed_concat(%a: tensor<2x3x5xf32>, %b: tensor<2x3x5xf32>) -> tensor<3x5x4xf32> {
  %joined = nn.concat %a, %b axis 0 : tensor<2x3x5xf32>, tensor<2x3x5xf32> to tensor<4x3x5xf32>
  %y = nn.transpose %joined [1, 2, 0] : tensor<4x3x5xf32> to tensor<3x5x4xf32>
  return %y : tensor<3x5x4xf32>
}

// CHECK-LABEL: func @slice_within_piece
// CHECK-NEXT: %[[Y:.+]] = nn.slice %arg1 axis 0 from 1
// CHECK-NEXT: return %[[Y]]
func.func @slice_within_piece(%a: tensor<3xf32>, %b: tensor<3xf32>) -> tensor<2xf32> {
  %joined = nn.concat %a, %b axis 0 : tensor<3xf32>, tensor<3xf32> to tensor<6xf32>
  %y = nn.slice %joined axis 0 from 4 : tensor<6xf32> to tensor<2xf32>
  return %y : tensor<2xf32>
}

// CHECK-LABEL: func @slice_across_pieces_stays
// CHECK: %[[JOINED:.+]] = nn.concat
// CHECK: nn.slice %[[JOINED]] axis 0 from 2
func.func @slice_across_pieces_stays(%a: tensor<3xf32>, %b: tensor<3xf32>) -> tensor<2xf32> {
  %joined = nn.concat %a, %b axis 0 : tensor<3xf32>, tensor<3xf32> to tensor<6xf32>
  %y = nn.slice %joined axis 0 from 2 : tensor<6xf32> to tensor<2xf32>
  return %y : tensor<2xf32>
}

// CHECK-LABEL: func @reduction_of_one_element
// CHECK-NEXT: nn.reshape %arg0 : tensor<2x1xf32> to tensor<2xf32>
func.func @reduction_of_one_element(%x: tensor<2x1xf32>) -> tensor<2xf32> {
  %y = nn.reduce max %x [1] : tensor<2x1xf32> to tensor<2xf32>
  return %y : tensor<2xf32>
}
