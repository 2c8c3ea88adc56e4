// RUN: trainc-opt %s --nn-round-biases | FileCheck %s

!y = tensor<6x8xf32>

nn.parameter @bias : tensor<1x8xf32> = constant [0.0]

// CHECK-LABEL: func @narrow
// CHECK: nn.cast {{.+}} to tensor<1x8xbf16>
// CHECK: nn.add
func.func @narrow(%x: tensor<6x4xbf16>, %w: tensor<4x8xbf16>) -> !y {
  %bias = nn.read @bias : tensor<1x8xf32>
  %rows = nn.broadcast %bias : tensor<1x8xf32> to !y
  %y = nn.matmul %x, %w : tensor<6x4xbf16>, tensor<4x8xbf16> to !y
  %sum = nn.add %y, %rows : !y
  return %sum : !y
}

// CHECK-LABEL: func @wide
// CHECK-NOT: nn.cast
func.func @wide(%x: tensor<6x4xf32>, %w: tensor<4x8xf32>) -> !y {
  %bias = nn.read @bias : tensor<1x8xf32>
  %rows = nn.broadcast %bias : tensor<1x8xf32> to !y
  %y = nn.matmul %x, %w : tensor<6x4xf32>, tensor<4x8xf32> to !y
  %sum = nn.add %y, %rows : !y
  return %sum : !y
}
