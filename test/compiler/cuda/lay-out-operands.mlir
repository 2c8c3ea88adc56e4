// RUN: trainc-opt %s --cuda-lay-out-operands | FileCheck %s

!square = tensor<16x16xf32>

// CHECK-LABEL: func @strided
// CHECK-NOT: nn.copy
// CHECK: lib.gemm
func.func @strided(%x: tensor<16x40xf32>, %w: !square) -> !square {
  %part = nn.slice %x axis 1 from 3 : tensor<16x40xf32> to !square
  %turned = nn.transpose %w [1, 0] : !square to !square
  %y = lib.gemm %part, %turned : (!square, !square) -> !square
  return %y : !square
}

// CHECK-LABEL: func @repeated_rows
// CHECK: %[[COPY:.+]] = nn.copy
// CHECK-NEXT: lib.gemm %[[COPY]], %arg1
func.func @repeated_rows(%row: tensor<1x16xf32>, %w: !square) -> !square {
  %x = nn.broadcast %row : tensor<1x16xf32> to !square
  %y = lib.gemm %x, %w : (!square, !square) -> !square
  return %y : !square
}

!bytes = tensor<16x16xf8E4M3FN>
!one = tensor<1x1xf32>

// The right side of an 8-bit product must lie transposed, and each scale on 16 bytes.
// CHECK-LABEL: func @eight_bits
// CHECK: %[[PACKED:.+]] = nn.slice
// CHECK: %[[COPY:.+]] = nn.copy
// CHECK-NEXT: %[[RIGHT:.+]] = nn.transpose %[[COPY]]
// CHECK-NEXT: %[[SCALE:.+]] = nn.copy %[[PACKED]]
// CHECK-NEXT: lib.gemm %arg0, %[[RIGHT]] scales(%arg1 tensor, %[[SCALE]] tensor)
func.func @eight_bits(%a: !bytes, %one: !one, %two: tensor<2x1xf32>) -> !square {
  %second = nn.slice %two axis 0 from 1 : tensor<2x1xf32> to !one
  %y = lib.gemm %a, %a scales(%one tensor, %second tensor) : (!bytes, !bytes, !one, !one) -> !square
  return %y : !square
}

!heads = tensor<1x4x2x8xbf16>
!packed = tensor<1x4x2x24xbf16>

// cuDNN reads a part of packed heads where it lies, if it starts on 16 bytes.
// CHECK-LABEL: func @attention
// CHECK: %[[ALIGNED:.+]] = nn.slice %arg0 axis 3 from 8
// CHECK: %[[COPY:.+]] = nn.copy
// CHECK-NEXT: lib.attention %[[ALIGNED]], %[[COPY]], %[[ALIGNED]]
func.func @attention(%packed: !packed) -> !heads {
  %q = nn.slice %packed axis 3 from 8 : !packed to !heads
  %k = nn.slice %packed axis 3 from 4 : !packed to !heads
  %y:2 = lib.attention %q, %k, %q {scale = 1.0}
      : (!heads, !heads, !heads) -> (!heads, tensor<1x2x4xf32>)
  return %y#0 : !heads
}
