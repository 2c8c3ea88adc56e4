// RUN: trainc-opt %s --split-input-file --cuda-guard-update | FileCheck %s

nn.parameter @weight : tensor<3xf32> = constant [1.0]
nn.state total "micro.0" @total$micro.0 : tensor<f32>
nn.state control "has_targets" @control$has_targets : tensor<f32>
nn.state control "grad_norm" @control$grad_norm : tensor<f32>
nn.state control "loss_scale" @control$loss_scale : tensor<f32>

func.func @entry$micro() {
  %count = nn.read @total$micro.0 : tensor<f32>
  nn.write @control$has_targets, %count : tensor<f32>
  return
}

// Without targets, the weight and the loss scale are written back as they were.
// CHECK-LABEL: func @entry$update()
// CHECK: %[[FOUND:.+]] = nn.read @control$has_targets
// CHECK: nn.write @control$applied, %[[FOUND]]
// CHECK: %[[TWO:.+]] = nn.fill(2.0
// CHECK-NEXT: nn.write @control$grad_norm, %[[TWO]]
// CHECK: %[[SCALE:.+]] = nn.read @control$loss_scale
// CHECK: %[[NEW_SCALE:.+]] = nn.select %{{.+}}, %[[TWO]], %[[SCALE]]
// CHECK: nn.write @control$loss_scale, %[[NEW_SCALE]]
// CHECK: %[[THREE:.+]] = nn.fill(3.0
// CHECK: %[[WEIGHT:.+]] = nn.read @weight
// CHECK: %[[NEW_WEIGHT:.+]] = nn.select %{{.+}}, %[[THREE]], %[[WEIGHT]]
// CHECK: nn.write @weight, %[[NEW_WEIGHT]]
func.func @entry$update() {
  %two = nn.fill(2.0 : f32) : tensor<f32>
  nn.write @control$grad_norm, %two : tensor<f32>
  nn.write @control$loss_scale, %two : tensor<f32>
  %three = nn.fill(3.0 : f32) : tensor<3xf32>
  nn.write @weight, %three : tensor<3xf32>
  return
}

// -----

nn.parameter @weight : tensor<3xf32> = constant [1.0]
nn.state control "has_targets" @control$has_targets : tensor<f32>

func.func @entry$micro() {
  %always = nn.fill(1.0 : f32) : tensor<f32>
  nn.write @control$has_targets, %always : tensor<f32>
  return
}

// A loss that divides by no count of targets needs no guard.
// CHECK-LABEL: func @entry$update()
// CHECK: %[[ONE:.+]] = nn.fill(1.0
// CHECK: nn.write @control$applied, %[[ONE]]
// CHECK-NOT: nn.select
func.func @entry$update() {
  %three = nn.fill(3.0 : f32) : tensor<3xf32>
  nn.write @weight, %three : tensor<3xf32>
  return
}

// -----

// Where the loss is not cut, one micro-batch may have targets and the last one none.
// CHECK-LABEL: func @entry$micro()
// CHECK: %[[SUM:.+]] = nn.add
// CHECK: nn.write @increment$has_targets, %[[SUM]]
// CHECK-LABEL: func @entry$update()
// CHECK: %[[FOUND:.+]] = nn.read @increment$has_targets
// CHECK: nn.write @control$applied, %[[FOUND]]
module attributes {nn.whole_batches} {
  nn.state input "count" @input$count : tensor<f32>
  nn.state control "has_targets" @control$has_targets : tensor<f32>

  func.func @entry$micro() {
    %count = nn.read @input$count : tensor<f32>
    nn.write @control$has_targets, %count : tensor<f32>
    return
  }

  func.func @entry$update() {
    return
  }
}
