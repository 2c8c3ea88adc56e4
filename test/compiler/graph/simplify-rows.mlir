// A slice of rows moves ahead of the product that gives them.
// RUN: trainc-opt %s --nn-simplify | FileCheck %s

!x = tensor<8x3xf32>
!w = tensor<3x5xf32>
!y = tensor<8x5xf32>

// The last position of each example is dropped, and neither its product nor its bias is computed.
// CHECK-LABEL: func @shifted_logits
// CHECK: %[[KEPT:.+]] = nn.slice %{{.+}} axis 1 from 0 : tensor<2x4x3xf32> to tensor<2x3x3xf32>
// CHECK: %[[ROWS:.+]] = nn.reshape %[[KEPT]]
// CHECK: %[[PRODUCT:.+]] = nn.matmul %[[ROWS]], %arg1
// CHECK-NOT: nn.slice
// CHECK: nn.add %[[PRODUCT]], %{{.+}} : tensor<6x5xf32>
// CHECK-NOT: nn.slice
func.func @shifted_logits(%x: !x, %w: !w, %bias: tensor<1x5xf32>) -> tensor<2x3x5xf32> {
  %product = nn.matmul %x, %w : !x, !w to !y
  %wide = nn.broadcast %bias : tensor<1x5xf32> to !y
  %flat = nn.add %product, %wide : !y
  %logits = nn.reshape %flat : !y to tensor<2x4x5xf32>
  %y = nn.slice %logits axis 1 from 0 : tensor<2x4x5xf32> to tensor<2x3x5xf32>
  return %y : tensor<2x3x5xf32>
}

// CHECK-LABEL: func @residual_is_sliced_too
// CHECK-DAG: nn.slice %arg0 axis 0 from 1 step 2
// CHECK-DAG: nn.slice %arg2 axis 0 from 1 step 2
// CHECK: nn.add {{.*}} : tensor<4x5xf32>
func.func @residual_is_sliced_too(%x: !x, %w: !w, %residual: !y) -> tensor<4x5xf32> {
  %product = nn.matmul %x, %w : !x, !w to !y
  %sum = nn.add %product, %residual : !y
  %y = nn.slice %sum axis 0 from 1 step 2 : !y to tensor<4x5xf32>
  return %y : tensor<4x5xf32>
}

// CHECK-LABEL: func @columns_stay
// CHECK-NEXT: %[[PRODUCT:.+]] = nn.matmul %arg0, %arg1
// CHECK-NEXT: nn.slice %[[PRODUCT]]
func.func @columns_stay(%x: !x, %w: !w) -> tensor<8x2xf32> {
  %product = nn.matmul %x, %w : !x, !w to !y
  %y = nn.slice %product axis 1 from 0 : !y to tensor<8x2xf32>
  return %y : tensor<8x2xf32>
}

// The whole product is needed anyway.
// CHECK-LABEL: func @shared_product_stays
// CHECK-NEXT: %[[PRODUCT:.+]] = nn.matmul %arg0, %arg1
// CHECK-NEXT: nn.slice %[[PRODUCT]]
func.func @shared_product_stays(%x: !x, %w: !w) -> (!y, tensor<7x5xf32>) {
  %product = nn.matmul %x, %w : !x, !w to !y
  %y = nn.slice %product axis 0 from 0 : !y to tensor<7x5xf32>
  return %product, %y : !y, tensor<7x5xf32>
}
