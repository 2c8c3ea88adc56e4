// RUN: trainc-opt %s --nn-narrow-frozen | FileCheck %s

// CHECK: @cast_only : tensor<2x3xbf16>
nn.parameter @cast_only : tensor<2x3xf32> = constant [0.1] {frozen}
// CHECK: @also_wide : tensor<3xf32>
nn.parameter @also_wide : tensor<3xf32> = constant [0.1] {frozen}
// CHECK: @trained : tensor<3xf32>
nn.parameter @trained : tensor<3xf32> = constant [0.1]

// CHECK-LABEL: func @uses
// CHECK: nn.read @cast_only : tensor<2x3xbf16>
func.func @uses() -> (tensor<3x2xbf16>, tensor<3xbf16>, tensor<3xf32>, tensor<3xbf16>) {
  %a = nn.read @cast_only : tensor<2x3xf32>
  %view = nn.transpose %a [1, 0] : tensor<2x3xf32> to tensor<3x2xf32>
  %0 = nn.cast %view : tensor<3x2xf32> to tensor<3x2xbf16>
  %b = nn.read @also_wide : tensor<3xf32>
  %1 = nn.cast %b : tensor<3xf32> to tensor<3xbf16>
  %c = nn.read @trained : tensor<3xf32>
  %2 = nn.cast %c : tensor<3xf32> to tensor<3xbf16>
  return %0, %1, %b, %2 : tensor<3x2xbf16>, tensor<3xbf16>, tensor<3xf32>, tensor<3xbf16>
}

// CHECK-LABEL: func @starts
// CHECK: nn.write @cast_only, %{{.*}} : tensor<2x3xbf16>
func.func @starts(%values: tensor<2x3xf32>) {
  nn.write @cast_only, %values : tensor<2x3xf32>
  return
}
