// RUN: trainc-opt %s --pass-pipeline="builtin.module(func.func(dist-join-collectives))" \
// RUN:   | FileCheck %s

!t = tensor<4xf32>
!f = !dist.future<!t>
!s = tensor<1xf32>
!g = !dist.future<!s>

module attributes {dist.mesh = #dist.mesh<"replica" = 2>} {
  // CHECK-LABEL: func @overlaps
  // CHECK-NEXT: %[[B:.+]] = nn.exp
  // CHECK-NEXT: %[[FIRST:.+]] = dist.start all_reduce over ["replica"] bucket 1 (%arg0, %[[B]])
  // CHECK-NEXT: nn.sin
  // CHECK-NEXT: dist.wait %[[FIRST]]
  // CHECK-NEXT: %[[SECOND:.+]] = dist.start all_reduce over ["replica"] bucket 2
  // CHECK-NEXT: nn.neg
  // CHECK-NEXT: dist.wait %[[SECOND]]
  func.func @overlaps(%a: !t) -> (!t, !t, !t) {
    %0 = dist.start all_reduce over ["replica"] bucket 1 (%a) : (!t) -> !f
    %1 = dist.wait %0 : !f
    %early = nn.neg %1 : !t
    %b = nn.exp %a : !t
    %2 = dist.start all_reduce over ["replica"] bucket 1 (%b) : (!t) -> !f
    %3 = dist.wait %2 : !f
    %c = nn.sin %b : !t
    %4 = dist.start all_reduce over ["replica"] bucket 2 (%c) : (!t) -> !f
    %5 = dist.wait %4 : !f
    return %early, %3, %5 : !t, !t, !t
  }

  // The third needs the first's result.
  // CHECK-LABEL: func @packs_scalars
  // CHECK: %[[PACKED:.+]] = nn.concat %arg0, %arg1
  // CHECK-NEXT: dist.start {{.*}} (%[[PACKED]]) : (tensor<2xf32>)
  // CHECK: dist.start {{.*}} : (tensor<1xf32>)
  func.func @packs_scalars(%a: !s, %b: !s) -> (!s, !s) {
    %0 = dist.start all_reduce over ["replica"] bucket 0 (%a) : (!s) -> !g
    %1 = dist.wait %0 : !g
    %2 = dist.start all_reduce over ["replica"] bucket 0 (%b) : (!s) -> !g
    %3 = dist.wait %2 : !g
    %4 = dist.start all_reduce over ["replica"] bucket 0 (%1) : (!s) -> !g
    %5 = dist.wait %4 : !g
    return %3, %5 : !s, !s
  }
}
