// RUN: trainc-opt %s --split-input-file \
// RUN:   --nn-cut-batch='train-batch=2 eval-batch=6 micro-batches=3' \
// RUN:   | FileCheck %s --implicit-check-not=nn.whole_batches --implicit-check-not=@forward

// The example axis takes each entry's batch size. The other 4 is no batch, and stays.
// CHECK-LABEL: module @resizes
// CHECK-DAG: nn.state input "x" @input$x : tensor<2x4xf32>
// CHECK-DAG: nn.state eval_input "x" @eval_input$x : tensor<6x4xf32>
// CHECK: func @entry$micro() attributes {nn.batch_size = 2
// CHECK: nn.reshape %{{.+}} : tensor<2x4xf32> to tensor<8xf32>
// CHECK: func @entry$eval() attributes {nn.batch_size = 6
// CHECK: nn.reshape %{{.+}} : tensor<6x4xf32> to tensor<24xf32>
module @resizes {
  nn.parameter @w : tensor<4x4xf32> = constant [1.0]
  func.func @forward(%x: tensor<4x4xf32> {nn.name = "x"}) -> tensor<f32> {
    %w = nn.read @w : tensor<4x4xf32>
    %y = nn.matmul %x, %w {nn.batch_axis = 0} : tensor<4x4xf32>, tensor<4x4xf32> to tensor<4x4xf32>
    %flat = nn.reshape %y {nn.batch_axis = 0} : tensor<4x4xf32> to tensor<16xf32>
    %loss = nn.reduce sum %flat [0] : tensor<16xf32> to tensor<f32>
    return %loss : tensor<f32>
  }
}

// -----

// Two batches are stacked, so a row's place in the mask repeats, and the second starts at row 2.
// CHECK-LABEL: module @masks_filler
// CHECK: func @entry$micro()
// CHECK: %[[BOTH:.+]] = nn.concat
// CHECK: nn.slice %[[BOTH]] axis 0 from 2 : tensor<4xf32> to tensor<2xf32>
// CHECK: nn.read @control$rows
// CHECK: %[[REAL:.+]] = nn.compare lt {{.*}} : tensor<2xi64>
// CHECK: nn.broadcast %{{.+}} : tensor<1x2x1xi1> to tensor<2x2x1xi1>
// CHECK: %[[MASK:.+]] = nn.reshape %{{.+}} : tensor<2x2x1xi1> to tensor<4xi1>
// CHECK: %[[MASKED:.+]] = nn.select %[[MASK]]
// CHECK: nn.reduce sum %[[MASKED]]
// CHECK: func @entry$eval_prepare()
module @masks_filler {
  nn.parameter @w : tensor<1xf32> = constant [1.0]
  func.func @forward(%x: tensor<4xf32> {nn.name = "x"}) -> tensor<f32> {
    %w = nn.read @w : tensor<1xf32>
    %wide = nn.broadcast %w {nn.batch_axis = 0} : tensor<1xf32> to tensor<4xf32>
    %both = nn.concat %x, %wide axis 0 {nn.batch_axis = 0}
        : tensor<4xf32>, tensor<4xf32> to tensor<8xf32>
    %second = nn.slice %both axis 0 from 4 {nn.batch_axis = 0} : tensor<8xf32> to tensor<4xf32>
    %y = nn.concat %second, %x axis 0 {nn.batch_axis = 0}
        : tensor<4xf32>, tensor<4xf32> to tensor<8xf32>
    %loss = nn.reduce sum %y [0] : tensor<8xf32> to tensor<f32>
    return %loss : tensor<f32>
  }
}

// -----

// The denominator is summed over the global batch beforehand. If it is zero there are no targets.
// CHECK-LABEL: module @totals_denominator
// CHECK: func @entry$prepare()
// CHECK-NOT: nn.read @w
// CHECK: %[[PART:.+]] = nn.reduce sum
// CHECK: nn.read @[[TOTAL:total[^ ]+]] :
// CHECK: nn.read @control$round
// CHECK: %[[SUM:.+]] = nn.add %{{.+}}, %[[PART]]
// CHECK: nn.write @[[TOTAL]], %[[SUM]]
// CHECK: func @entry$micro()
// CHECK: nn.reduce sum
// CHECK-NOT: nn.reduce
// CHECK: nn.read @[[TOTAL]]
// CHECK: %[[FOUND:.+]] = nn.compare ne
// CHECK: nn.select %[[FOUND]]
// CHECK: nn.div
// CHECK: %[[FLAG:.+]] = nn.cast %[[FOUND]]
// CHECK: nn.write @control$has_targets, %[[FLAG]]
// CHECK: func @entry$eval_prepare()
module @totals_denominator {
  nn.parameter @w : tensor<1xf32> = constant [1.0]
  func.func @forward(%weight: tensor<4xf32> {nn.name = "weight"}) -> tensor<f32> {
    %w = nn.read @w : tensor<1xf32>
    %wide = nn.broadcast %w {nn.batch_axis = 0} : tensor<1xf32> to tensor<4xf32>
    %y = nn.mul %wide, %weight {nn.batch_axis = 0} : tensor<4xf32>
    %sum = nn.reduce sum %y [0] : tensor<4xf32> to tensor<f32>
    %count = nn.reduce sum %weight [0] : tensor<4xf32> to tensor<f32>
    %loss = nn.div %sum, %count : tensor<f32>
    return %loss : tensor<f32>
  }
}

// -----

// 12 is three for each example, so it becomes three for each real example of the global batch.
// CHECK-LABEL: module @counts_examples
// CHECK: func @entry$prepare()
// CHECK: %[[ROWS:.+]] = nn.read @control$rows
// CHECK: %[[SUM:.+]] = nn.add %{{.+}}, %[[ROWS]]
// CHECK: nn.write @[[TOTAL:total[^ ]+]], %[[SUM]]
// CHECK: func @entry$micro()
// CHECK: %[[EXAMPLES:.+]] = nn.read @[[TOTAL]]
// CHECK: %[[REAL:.+]] = nn.cast %[[EXAMPLES]]
// CHECK: %[[THREE:.+]] = nn.fill(3.000000e+00
// CHECK: nn.mul %[[REAL]], %[[THREE]]
// CHECK: func @entry$eval_prepare()
module @counts_examples {
  nn.parameter @w : tensor<1x3xf32> = constant [1.0]
  func.func @forward(%x: tensor<4xf32> {nn.name = "x"}) -> tensor<f32> {
    %w = nn.read @w : tensor<1x3xf32>
    %y = nn.broadcast %w {nn.batch_axis = 0} : tensor<1x3xf32> to tensor<4x3xf32>
    %sum = nn.reduce sum %y [0, 1] : tensor<4x3xf32> to tensor<f32>
    %count = nn.fill(12.0 : f32) {nn.batch_power = 1} : tensor<f32>
    %loss = nn.div %sum, %count : tensor<f32>
    return %loss : tensor<f32>
  }
}

// -----

// As a factor the parameter scales each micro-batch's sum. As a term it counts in the first alone.
// CHECK-LABEL: module @penalty_counts_once
// CHECK: func @entry$micro()
// CHECK: %[[W:.+]] = nn.read @w
// CHECK: %[[SCALED:.+]] = nn.mul %{{.+}}, %[[W]]
// CHECK: nn.read @control$first_example
// CHECK: %[[ONCE:.+]] = nn.select %{{.+}}, %[[W]], %{{.+}}
// CHECK: %[[LOSS:.+]] = nn.add %[[SCALED]], %[[ONCE]]
// CHECK: nn.write @control$loss, %[[LOSS]]
// CHECK: func @entry$eval_prepare()
module @penalty_counts_once {
  nn.parameter @w : tensor<f32> = constant [1.0]
  func.func @forward(%x: tensor<4xf32> {nn.name = "x"}) -> tensor<f32> {
    %w = nn.read @w : tensor<f32>
    %one = nn.reshape %w : tensor<f32> to tensor<1xf32>
    %y = nn.broadcast %one {nn.batch_axis = 0} : tensor<1xf32> to tensor<4xf32>
    %sum = nn.reduce sum %y [0] : tensor<4xf32> to tensor<f32>
    %scaled = nn.mul %sum, %w : tensor<f32>
    %loss = nn.add %scaled, %w : tensor<f32>
    return %loss : tensor<f32>
  }
}

// -----

// A sum of data alone is known whole, so anything may be done with it.
// CHECK-LABEL: module @function_of_total
// CHECK: func @entry$micro()
// CHECK: %[[TOTAL:.+]] = nn.read @total
// CHECK: nn.sqrt %[[TOTAL]]
// CHECK: %[[ONCE:.+]] = nn.select
// CHECK: nn.write @control$loss, %[[ONCE]]
// CHECK: func @entry$eval_prepare()
module @function_of_total {
  func.func @forward(%x: tensor<4xf32> {nn.name = "x"}) -> tensor<f32> {
    %sum = nn.reduce sum %x [0] : tensor<4xf32> to tensor<f32>
    %loss = nn.sqrt %sum : tensor<f32>
    return %loss : tensor<f32>
  }
}
