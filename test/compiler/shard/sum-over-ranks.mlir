// RUN: trainc-opt %s --dist-shard-state --dist-sum-over-ranks=reduce=bf16 | FileCheck %s
// RUN: trainc-opt %s --dist-shard-state --dist-sum-over-ranks=fp8 | FileCheck %s --check-prefix=FP8
// RUN: trainc-opt %s --dist-shard-state --dist-sum-over-ranks=deterministic \
// RUN:   | FileCheck %s --check-prefix=ORDER

!t = tensor<5xf32>

module attributes {dist.mesh = #dist.mesh<"replica" = 2, "shard" = 2>} {
  nn.parameter @w : !t = constant [0.0] {dist.unit = 0, fp8.converted}
  nn.state gradient "w" @g : !t {dist.unit = 0}
  nn.state input "x" @x : !t
  nn.state total "count" @count : !t
  nn.state optimizer "w" @seen : !t

  // The sum so far is added once, not once for each rank.
  // CHECK-LABEL: func @entry$prepare
  // CHECK: %[[TERM:.+]] = nn.add
  // CHECK: nn.read @count
  // CHECK: dist.start all_reduce over ["replica", "shard"] bucket 0 (%[[TERM]]) : (tensor<5xf32>)
  func.func @entry$prepare() {
    %x = nn.read @x : !t
    %sum = nn.read @count : !t
    %new = nn.add %sum, %x : !t
    nn.write @count, %new : !t
    return
  }

  // CHECK-LABEL: func @entry$micro
  // CHECK: dist.start reduce_scatter over ["shard"] {{.*}} (tensor<6xbf16>)
  // CHECK-NOT: dist.start
  // CHECK: nn.add {{.*}} tensor<3xf32>

  // FP8-LABEL: func @entry$micro
  // FP8: all_to_all over ["shard"] {{.*}} (tensor<6xf8E4M3FN>)
  // FP8: all_gather over ["shard"] {{.*}} (tensor<1xf32>)
  // FP8: nn.reduce sum {{.*}} tensor<2x3xf32> to tensor<3xf32>
  // FP8: all_to_all over ["replica"] {{.*}} (tensor<4xf8E4M3FN>)
  // FP8: all_gather over ["replica"] {{.*}} (tensor<2xf8E4M3FN>)

  // ORDER-LABEL: func @entry$micro
  // ORDER: all_to_all over ["shard"] {{.*}} (tensor<6xf32>)
  // ORDER: all_gather over ["replica"] {{.*}} (tensor<6xf32>)
  // ORDER: axis 0 from 0
  // ORDER: %[[FIRST:.+]] = nn.add
  // ORDER: axis 0 from 1
  // ORDER: nn.add %[[FIRST]]
  // ORDER: axis 0 from 3
  func.func @entry$micro() {
    %x = nn.read @x : !t
    %sum = nn.read @g : !t
    %new = dist.accumulate "w", %x onto %sum : !t
    nn.write @g, %new : !t
    return
  }

  // With several rounds, the replicas meet only here.
  // CHECK-LABEL: func @entry$update
  // CHECK: dist.start all_reduce over ["replica"] {{.*}} (tensor<3xbf16>)
  // CHECK: nn.write @g, %[[SUM:.+]] :
  // CHECK: dist.unshard %[[SUM]]
  // FP8-LABEL: func @entry$update
  // FP8-NOT: dist.start
  // ORDER-LABEL: func @entry$update
  // ORDER-NOT: dist.start
  func.func @entry$update() {
    %g = nn.read @g : !t
    nn.write @seen, %g : !t
    return
  }
}
