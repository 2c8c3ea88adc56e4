// RUN: trainc-opt %s --nn-split-reductions --canonicalize | FileCheck %s

// CHECK-LABEL: func @neighbouring_axes_merge
// CHECK-NEXT: %[[FLAT:.+]] = nn.reshape %arg0 : tensor<2x3x4xf32> to tensor<2x12xf32>
// CHECK-NEXT: %[[Y:.+]] = nn.reduce sum %[[FLAT]] [1]
// CHECK-NEXT: return %[[Y]]
func.func @neighbouring_axes_merge(%x: tensor<2x3x4xf32>) -> tensor<2xf32> {
  %y = nn.reduce sum %x [1, 2] : tensor<2x3x4xf32> to tensor<2xf32>
  return %y : tensor<2xf32>
}

// CHECK-LABEL: func @distant_axes_go_in_turn
// CHECK: nn.reduce max %{{.+}} [1] : tensor<6x4xf32> to tensor<6xf32>
// CHECK: nn.reduce max %{{.+}} [1] : tensor<1x2x3xf32> to tensor<1x3xf32>
func.func @distant_axes_go_in_turn(%x: tensor<2x3x4xf32>) -> tensor<3xf32> {
  %y = nn.reduce max %x [0, 2] : tensor<2x3x4xf32> to tensor<3xf32>
  return %y : tensor<3xf32>
}

// Blocks that divide the length leave no rest.
// CHECK-LABEL: func @long_row
// CHECK-NOT: nn.slice
// CHECK: nn.reduce sum {{.*}} to tensor<[[#BLOCKS:]]xf32>
// CHECK: nn.reduce sum %{{.+}} [1] : tensor<1x[[#BLOCKS]]xf32> to tensor<1xf32>
// CHECK-NOT: nn.add
func.func @long_row(%x: tensor<1048576xf32>) -> tensor<f32> {
  %y = nn.reduce sum %x [0] : tensor<1048576xf32> to tensor<f32>
  return %y : tensor<f32>
}

// CHECK-LABEL: func @long_columns
// CHECK: nn.reduce sum {{.*}} to tensor<[[#BLOCKS:]]x8xf32>
// CHECK: nn.reduce sum %{{.+}} [1] : tensor<1x[[#BLOCKS]]x8xf32>
func.func @long_columns(%x: tensor<1024x8xf32>) -> tensor<8xf32> {
  %y = nn.reduce sum %x [0] : tensor<1024x8xf32> to tensor<8xf32>
  return %y : tensor<8xf32>
}

// No block divides a prime, so the rest is reduced apart, and combined as the reduction combines.
// CHECK-LABEL: func @prime_length
// CHECK: nn.slice %{{.+}} axis 1 from 0 : tensor<1x1000003xf32> to tensor<1x[[#BODY:]]xf32>
// CHECK: %[[REST:.+]] = nn.slice %{{.+}} axis 1 from [[#BODY]] :
// CHECK-SAME: to tensor<1x[[#1000003-BODY]]xf32>
// CHECK: %[[LEAST:.+]] = nn.reduce min %[[REST]]
// CHECK: nn.min %{{.+}}, %[[LEAST]]
func.func @prime_length(%x: tensor<1000003xf32>) -> tensor<f32> {
  %y = nn.reduce min %x [0] : tensor<1000003xf32> to tensor<f32>
  return %y : tensor<f32>
}

// There are rows enough for the threads, and a whole row fuses with its users.
// CHECK-LABEL: func @many_rows_stay_whole
// CHECK-NEXT: %[[Y:.+]] = nn.reduce sum %arg0 [1]
// CHECK-NEXT: return %[[Y]]
func.func @many_rows_stay_whole(%x: tensor<256x50257xf32>) -> tensor<256xf32> {
  %y = nn.reduce sum %x [1] : tensor<256x50257xf32> to tensor<256xf32>
  return %y : tensor<256xf32>
}
