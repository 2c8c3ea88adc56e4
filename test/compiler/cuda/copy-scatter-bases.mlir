// RUN: trainc-opt %s --cuda-copy-scatter-bases | FileCheck %s

!floats = memref<8xf32>
!indices = memref<8xi32>

func.func private @scatter(%base: tensor<8xf32>, %at: tensor<8xi32>, %terms: tensor<8xf32>)
    -> tensor<8xf32> attributes {nn.kernel} {
  %y = nn.scatter_add %base[%at], %terms axis 0 : tensor<8xf32>, tensor<8xi32>, tensor<8xf32>
  return %y : tensor<8xf32>
}

// CHECK-LABEL: func @entry$micro
// CHECK-NEXT: %[[BASE:.+]] = rt.alloc
// CHECK-NEXT: %[[OTHER:.+]] = rt.alloc
// CHECK-NOT: rt.launch
// CHECK: rt.launch @scatter({{.+}}) -> (%[[BASE]])
// CHECK-NEXT: rt.launch @copy$state(%[[BASE]]) -> (%[[OTHER]])
// CHECK-NEXT: rt.launch @scatter({{.+}}) -> (%[[OTHER]])
func.func @entry$micro() {
  %base = rt.alloc : !floats
  %other = rt.alloc : !floats
  %terms = rt.alloc : !floats
  %at = rt.alloc : !indices
  rt.launch @scatter(%base, %at, %terms) -> (%base) : (!floats, !indices, !floats) -> !floats
  rt.launch @scatter(%base, %at, %terms) -> (%other) : (!floats, !indices, !floats) -> !floats
  return
}
