// RUN: trainc-opt %s --dist-shard-state --dist-gather-weights | FileCheck %s
// RUN: trainc-opt %s --dist-shard-state --dist-gather-weights="reshard=false" \
// RUN:   | FileCheck %s --check-prefix=KEPT

!t = tensor<2x2xf32>

module attributes {dist.mesh = #dist.mesh<"replica" = 1, "shard" = 2>} {
  nn.parameter @a : !t = constant [0.0] {dist.unit = 1}
  nn.parameter @b : !t = constant [0.0] {dist.unit = 2}
  nn.parameter @c : !t = constant [0.0] {dist.unit = 3}
  nn.state input "x" @x : !t

  // Of a b c b a, only `a` is gathered twice, and what is made from it is made twice.
  // CHECK: nn.read @a
  // CHECK-NEXT: %[[A:.+]] = dist.start all_gather
  // CHECK-NEXT: dist.wait %[[A]]
  // CHECK-NEXT: nn.read @b
  // CHECK-NEXT: dist.start
  // CHECK: nn.exp
  // CHECK: nn.read @c
  // CHECK-NOT: nn.read @b
  // CHECK: nn.read @a
  // CHECK-NEXT: %[[AGAIN:.+]] = dist.start
  // CHECK-COUNT-2: nn.mul
  // CHECK-NEXT: dist.wait %[[AGAIN]]
  // CHECK: %[[EXP:.+]] = nn.exp
  // CHECK-NEXT: nn.mul %{{.+}}, %[[EXP]]
  // KEPT: nn.exp
  // KEPT: nn.read @c
  // KEPT-NOT: {{nn.read|nn.exp}}
  func.func @entry$micro() {
    %x = nn.read @x : !t
    %a = nn.read @a : !t
    %b = nn.read @b : !t
    %c = nn.read @c : !t
    %derived = nn.exp %a : !t
    %0 = nn.mul %x, %derived : !t
    %1 = nn.mul %0, %b : !t
    %2 = nn.mul %1, %c : !t
    %3 = nn.mul %2, %b : !t
    %4 = nn.mul %3, %derived : !t
    nn.write @x, %4 : !t
    return
  }
}
