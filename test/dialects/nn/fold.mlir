// RUN: trainc-opt %s --canonicalize | FileCheck %s

!x = tensor<2x3xf32>

// Each of these changes nothing unless it changes the type.
// CHECK-LABEL: func @identities
// CHECK-NEXT: return %arg0
func.func @identities(%x: !x) -> !x {
  %0 = nn.cast %x : !x to !x
  %1 = nn.slice %0 axis 1 from 0 : !x to !x
  %2 = nn.concat %1 axis 0 : !x to !x
  %3 = nn.reduce max %2 [] : !x to !x
  %4 = nn.reshape %3 : !x to !x
  %5 = nn.broadcast %4 : !x to !x
  %6 = nn.transpose %5 [0, 1] : !x to !x
  return %6 : !x
}

// CHECK-LABEL: func @reshapes_merge
// CHECK-NEXT: %[[Y:.+]] = nn.reshape %arg0 : tensor<2x3xf32> to tensor<3x2xf32>
// CHECK-NEXT: return %[[Y]]
func.func @reshapes_merge(%x: !x) -> tensor<3x2xf32> {
  %flat = nn.reshape %x : !x to tensor<6xf32>
  %y = nn.reshape %flat : tensor<6xf32> to tensor<3x2xf32>
  return %y : tensor<3x2xf32>
}

// CHECK-LABEL: func @reshapes_cancel
// CHECK-NEXT: return %arg0
func.func @reshapes_cancel(%x: !x) -> !x {
  %flat = nn.reshape %x : !x to tensor<6xf32>
  %y = nn.reshape %flat : tensor<6xf32> to !x
  return %y : !x
}

// CHECK-LABEL: func @broadcasts_merge
// CHECK-NEXT: %[[Y:.+]] = nn.broadcast %arg0 : tensor<1x1xf32> to tensor<2x3xf32>
// CHECK-NEXT: return %[[Y]]
func.func @broadcasts_merge(%x: tensor<1x1xf32>) -> !x {
  %row = nn.broadcast %x : tensor<1x1xf32> to tensor<1x3xf32>
  %y = nn.broadcast %row : tensor<1x3xf32> to !x
  return %y : !x
}

// The two permutations do not commute, so the order in which they are composed shows.
// CHECK-LABEL: func @transposes_compose
// CHECK-NEXT: %[[Y:.+]] = nn.transpose %arg0 [1, 2, 0]
// CHECK-NEXT: return %[[Y]]
func.func @transposes_compose(%x: tensor<2x3x4xf32>) -> tensor<3x4x2xf32> {
  %first = nn.transpose %x [1, 0, 2] : tensor<2x3x4xf32> to tensor<3x2x4xf32>
  %y = nn.transpose %first [0, 2, 1] : tensor<3x2x4xf32> to tensor<3x4x2xf32>
  return %y : tensor<3x4x2xf32>
}

// CHECK-LABEL: func @transposes_cancel
// CHECK-NEXT: return %arg0
func.func @transposes_cancel(%x: !x) -> !x {
  %turned = nn.transpose %x [1, 0] : !x to tensor<3x2xf32>
  %y = nn.transpose %turned [1, 0] : tensor<3x2xf32> to !x
  return %y : !x
}

// A square keeps its type, but its elements move.
// CHECK-LABEL: func @square_transpose_stays
// CHECK-NEXT: nn.transpose %arg0 [1, 0]
func.func @square_transpose_stays(%x: tensor<3x3xf32>) -> tensor<3x3xf32> {
  %y = nn.transpose %x [1, 0] : tensor<3x3xf32> to tensor<3x3xf32>
  return %y : tensor<3x3xf32>
}

// The way through the integers drops the fraction.
// CHECK-LABEL: func @casts_do_not_cancel
// CHECK-NEXT: nn.cast %arg0 : tensor<2x3xf32> to tensor<2x3xi32>
// CHECK-NEXT: nn.cast
func.func @casts_do_not_cancel(%x: !x) -> !x {
  %whole = nn.cast %x : !x to tensor<2x3xi32>
  %y = nn.cast %whole : tensor<2x3xi32> to !x
  return %y : !x
}
