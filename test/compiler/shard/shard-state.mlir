// RUN: trainc-opt %s --dist-shard-state | FileCheck %s
// RUN: trainc-opt %s --dist-shard-state=deterministic | FileCheck %s --check-prefix=BLOCKS

module attributes {dist.mesh = #dist.mesh<"replica" = 1, "shard" = 4>} {
  // CHECK: @uneven : tensor<9xf32> {{.*}} #dist.sharding<"shard" of [7, 5]>
  // BLOCKS: @uneven : tensor<16xf32>
  nn.parameter @uneven : tensor<7x5xf32> = constant [0.0] {dist.unit = 2}
  // CHECK: @scalar : tensor<1xf32> {{.*}} #dist.sharding<"shard" of []>
  nn.parameter @scalar : tensor<f32> = constant [0.0] {dist.unit = 0}
  // CHECK: @even : tensor<1001xf32>
  nn.parameter @even : tensor<4004xf32> = constant [0.0] {dist.unit = 0}
  // CHECK: @aligned : tensor<1008xf32>
  nn.parameter @aligned : tensor<4005xf32> = constant [0.0] {dist.unit = 0}
  // CHECK: @whole : tensor<7x5xf32>
  nn.parameter @whole : tensor<7x5xf32> = constant [0.0]

  func.func @entry$update() {
    // CHECK: %[[SHARD:.+]] = nn.read @uneven : tensor<9xf32>
    // CHECK: %[[WHOLE:.+]] = dist.unshard %[[SHARD]] along "shard" bucket 2
    // CHECK: %[[NEW:.+]] = nn.neg %[[WHOLE]]
    // CHECK: %[[OWN:.+]] = dist.shard %[[NEW]]
    // CHECK: nn.write @uneven, %[[OWN]]
    %0 = nn.read @uneven : tensor<7x5xf32>
    %1 = nn.neg %0 : tensor<7x5xf32>
    nn.write @uneven, %1 : tensor<7x5xf32>
    return
  }
}
