// RUN: trainc-opt %s --split-input-file --nn-check-indices --verify-diagnostics | FileCheck %s

// Views and a widening cast keep the values, so the runtime checks the data itself.
// CHECK-LABEL: module @input
// CHECK: @ids {{.*}} {ranges = [{limit = 5 : i64, location = "model.tc:7:3"}]}
// CHECK-NOT: index_check
module @input {
  nn.state input "ids" @ids : tensor<2xi32>
  func.func @entry$micro() {
    %table = nn.fill(0.0 : f32) : tensor<5x3xf32>
    %ids = nn.read @ids : tensor<2xi32>
    %wide = nn.cast %ids : tensor<2xi32> to tensor<2xi64>
    %column = nn.reshape %wide : tensor<2xi64> to tensor<2x1xi64>
    %indices = nn.broadcast %column : tensor<2x1xi64> to tensor<2x3xi64>
    %y = nn.gather %table[%indices] axis 0
        : tensor<5x3xf32>, tensor<2x3xi64> to tensor<2x3xf32> loc("model.tc":7:3)
    return
  }
}

// -----

// Each use adds its range.
// CHECK-LABEL: module @two_uses
// CHECK: ranges = [{ignored = -100 : i64, limit = 5 : i64, {{.*}}}, {limit = 9 : i64, {{.*}}}]
module @two_uses {
  nn.state eval_input "targets" @targets : tensor<2xi32>
  func.func @entry$eval() {
    %logits = nn.fill(0.0 : f32) : tensor<2x5xf32>
    %bins = nn.fill(0.0 : f32) : tensor<9xf32>
    %targets = nn.read @targets : tensor<2xi32>
    %loss = nn.cross_entropy %logits, %targets ignored -100 smoothing 0.0
        : tensor<2x5xf32>, tensor<2xi32> to tensor<2xf32>
    %sums = nn.scatter_add %bins[%targets], %loss axis 0
        : tensor<9xf32>, tensor<2xi32>, tensor<2xf32>
    return
  }
}

// -----

// The values outside a slice may be anything, so the program checks those that it uses.
// CHECK-LABEL: module @computed
// CHECK: nn.state input
// CHECK-NOT: ranges
// CHECK: nn.state index_check {{.*}} @[[STATE:[^ ]+]] : tensor<i64> {ranges = [{limit = 5 : i64
// CHECK: %[[USED:.+]] = nn.slice
// CHECK-DAG: nn.compare lt %[[USED]]
// CHECK-DAG: nn.compare ge %[[USED]]
// CHECK: %[[BAD:.+]] = nn.reduce max
// CHECK: nn.write @[[STATE]], %[[BAD]]
module @computed {
  nn.state input "ids" @ids : tensor<3xi64>
  func.func @entry$micro() {
    %table = nn.fill(0.0 : f32) : tensor<5xf32>
    %ids = nn.read @ids : tensor<3xi64>
    %used = nn.slice %ids axis 0 from 1 : tensor<3xi64> to tensor<2xi64>
    %y = nn.gather %table[%used] axis 0 : tensor<5xf32>, tensor<2xi64> to tensor<2xf32>
    return
  }
}

// -----

// CHECK-LABEL: module @computed_targets
// CHECK: nn.state index_check {{.*}}ignored = -100
// CHECK: %[[IGNORED:.+]] = nn.fill(-100 : i64)
// CHECK: nn.compare ne %{{.+}}, %[[IGNORED]]
module @computed_targets {
  nn.state input "labels" @labels : tensor<2xi64>
  func.func @entry$micro() {
    %logits = nn.fill(0.0 : f32) : tensor<2x5xf32>
    %labels = nn.read @labels : tensor<2xi64>
    %targets = nn.neg %labels : tensor<2xi64>
    %loss = nn.cross_entropy %logits, %targets ignored -100 smoothing 0.0
        : tensor<2x5xf32>, tensor<2xi64> to tensor<2xf32>
    return
  }
}

// -----

// CHECK-LABEL: module @unchecked
// CHECK-NOT: ranges
module @unchecked {
  nn.state input "ids" @ids : tensor<2xi32>
  func.func @entry$micro() {
    %table = nn.fill(0.0 : f32) : tensor<5xf32>
    %ids = nn.read @ids : tensor<2xi32>
    %y = nn.gather %table[%ids] axis 0 {unchecked} : tensor<5xf32>, tensor<2xi32> to tensor<2xf32>
    return
  }
}

// -----

// CHECK-LABEL: module @positions_that_fit
// CHECK-NOT: index_check
module @positions_that_fit {
  func.func @entry$micro() {
    %table = nn.fill(0.0 : f32) : tensor<5xf32>
    %positions = nn.iota : tensor<5xi64>
    %y = nn.gather %table[%positions] axis 0 : tensor<5xf32>, tensor<5xi64> to tensor<5xf32>
    return
  }
}

// -----

func.func @entry$micro() {
  %table = nn.fill(0.0 : f32) : tensor<5xf32>
  %positions = nn.iota : tensor<6xi64>
  // expected-error @below {{the positions run up to 5, but there are only 5 entries}}
  %y = nn.gather %table[%positions] axis 0 : tensor<5xf32>, tensor<6xi64> to tensor<6xf32>
  return
}
