// Every op prints as it is parsed, in its own form and through the generic one.
// RUN: trainc-opt %s | FileCheck %s
// RUN: trainc-opt %s --mlir-print-op-generic | trainc-opt | FileCheck %s

// CHECK: dist.mesh = #dist.mesh<"replica" = 2, "shard" = 4>
module attributes {dist.mesh = #dist.mesh<"replica" = 2, "shard" = 4>} {
  // CHECK: dist.sharding = #dist.sharding<"shard" of [7, 5]>, dist.unit = 1
  nn.parameter @w : tensor<9xf32> = constant [0.0]
      {dist.sharding = #dist.sharding<"shard" of [7, 5]>, dist.unit = 1}

  func.func @shards(%w: tensor<9xf32>) {
    // CHECK: dist.unshard %arg0 along "shard" bucket 3 : tensor<9xf32> to tensor<7x5xf32>
    %0 = dist.unshard %w along "shard" bucket 3 : tensor<9xf32> to tensor<7x5xf32>
    // CHECK: dist.accumulate "w", %0 onto %0 : tensor<7x5xf32>
    %1 = dist.accumulate "w", %0 onto %0 : tensor<7x5xf32>
    // CHECK: dist.shard %1 along "shard" : tensor<7x5xf32> to tensor<9xf32>
    %2 = dist.shard %1 along "shard" : tensor<7x5xf32> to tensor<9xf32>
    return
  }

  func.func @collectives(%a: tensor<8xf32>, %b: tensor<2xi64>) {
    // CHECK: dist.start all_gather over ["shard"] (%arg0, %arg1)
    %0 = dist.start all_gather over ["shard"] (%a, %b)
        : (tensor<8xf32>, tensor<2xi64>) -> !dist.future<tensor<32xf32>, tensor<8xi64>>
    // CHECK: dist.start reduce_scatter over ["replica", "shard"] bucket 2 (%arg0)
    %1 = dist.start reduce_scatter over ["replica", "shard"] bucket 2 (%a)
        : (tensor<8xf32>) -> !dist.future<tensor<1xf32>>
    // CHECK: dist.wait %0 : <tensor<32xf32>, tensor<8xi64>>
    %2:2 = dist.wait %0 : <tensor<32xf32>, tensor<8xi64>>
    %3 = dist.wait %1 : <tensor<1xf32>>
    return
  }
}
