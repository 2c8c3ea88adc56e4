// RUN: trainc-opt %s --split-input-file --nn-expand-random --nn-simplify \
// RUN:   | FileCheck %s --implicit-check-not=nn.random --implicit-check-not=nn.dropout_mask

// The key comes from the seed, the step and the stream. Each example before this micro-batch has
// used up three counters.
// CHECK-LABEL: module @dropout
// CHECK: %[[SEED:.+]] = nn.read @control$seed
// CHECK: %[[STEP:.+]] = nn.read @control$step
// CHECK: %[[KEY:.+]] = nn.hash %[[SEED]], %[[STEP]]
// CHECK: %[[STREAM:.+]] = nn.literal dense<7>
// CHECK: nn.hash %[[KEY]], %[[STREAM]]
// CHECK-DAG: %[[FIRST:.+]] = nn.read @control$first_example
// CHECK-DAG: %[[THREE:.+]] = nn.fill(3 : i64)
// CHECK-DAG: nn.mul %[[FIRST]], %[[THREE]]
// CHECK-DAG: %[[PROBABILITY:.+]] = nn.fill(7.500000e-01
// CHECK-DAG: %[[DROPPED:.+]] = nn.compare lt %{{.+}}, %[[PROBABILITY]]
// CHECK-DAG: %[[ZERO:.+]] = nn.fill(0.000000e+00
// CHECK-DAG: %[[FACTOR:.+]] = nn.fill(4.000000e+00
// CHECK: nn.select %[[DROPPED]], %[[ZERO]], %[[FACTOR]]
module @dropout {
  func.func @entry$micro() -> tensor<2x3xf32> attributes {nn.batch_size = 2} {
    %y = nn.dropout_mask 0.75 stream 7 {nn.batch_axis = 0} : tensor<2x3xf32>
    return %y : tensor<2x3xf32>
  }
}

// -----

// Elements are numbered example by example, wherever the example axis is.
// CHECK-LABEL: module @examples_last
// CHECK: %[[COUNTERS:.+]] = nn.iota : tensor<2x3x1xi64>
// CHECK: nn.transpose %[[COUNTERS]] [1, 0, 2]
module @examples_last {
  func.func @entry$micro() -> tensor<3x2xf32> attributes {nn.batch_size = 2} {
    %y = nn.random uniform stream 0 {nn.batch_axis = 1} : tensor<3x2xf32>
    return %y : tensor<3x2xf32>
  }
}

// -----

// Two batches stacked along the axis: an example has a row in each.
// CHECK-LABEL: module @stacked
// CHECK: %[[COUNTERS:.+]] = nn.iota : tensor<3x2x5xi64>
// CHECK: nn.transpose %[[COUNTERS]] [1, 0, 2]
module @stacked {
  func.func @entry$micro() -> tensor<6x5xf32> attributes {nn.batch_size = 3} {
    %y = nn.random uniform stream 0 {nn.batch_axis = 0, nn.batch_run = 1} : tensor<6x5xf32>
    return %y : tensor<6x5xf32>
  }
}

// -----

// Noise that belongs to no example, as on a weight, is the same in each micro-batch.
// CHECK-LABEL: module @shared
// CHECK-NOT: first_example
module @shared {
  func.func @entry$micro() -> tensor<3xf32> attributes {nn.batch_size = 2} {
    %y = nn.random uniform stream 0 : tensor<3xf32>
    return %y : tensor<3xf32>
  }
}

// -----

// Where the examples cannot be followed, each micro-batch draws afresh.
// CHECK-LABEL: module @whole_batches
// CHECK: nn.read @control$first_example
module @whole_batches attributes {nn.whole_batches} {
  func.func @entry$micro() -> tensor<3xf32> attributes {nn.batch_size = 2} {
    %y = nn.random uniform stream 0 : tensor<3xf32>
    return %y : tensor<3xf32>
  }
}

// -----

// Evaluation switches off dropout, and no other draw.
// CHECK-LABEL: module @evaluation
// CHECK: %[[ONES:.+]] = nn.fill(1.000000e+00 : f32) : tensor<2x3xf32>
// CHECK: nn.log
// CHECK: nn.cos
// CHECK: return %[[ONES]]
module @evaluation {
  func.func @entry$eval() -> (tensor<2x3xf32>, tensor<2xf32>) attributes {nn.batch_size = 2} {
    %mask = nn.dropout_mask 0.5 stream 0 {nn.batch_axis = 0} : tensor<2x3xf32>
    %noise = nn.random normal stream 1 {nn.batch_axis = 0} : tensor<2xf32>
    return %mask, %noise : tensor<2x3xf32>, tensor<2xf32>
  }
}

// -----

// Nothing is divided by 1 - 1.
// CHECK-LABEL: module @drops_all
// CHECK: %[[ZEROS:.+]] = nn.fill(0.000000e+00
// CHECK-NEXT: return %[[ZEROS]]
module @drops_all {
  func.func @entry$micro() -> tensor<2xf32> attributes {nn.batch_size = 2} {
    %y = nn.dropout_mask 1.0 stream 0 {nn.batch_axis = 0} : tensor<2xf32>
    return %y : tensor<2xf32>
  }
}
