// RUN: trainc-opt %s --nn-build-gradients=accumulate | FileCheck %s
// RUN: trainc-opt %s --nn-build-gradients | FileCheck %s --check-prefix=SINGLE

// The first micro-batch starts from zero, so nothing has to clear the gradients.
// CHECK: %[[EARLIER:.+]] = nn.read @gradient$w
// CHECK: nn.read @control$round
// CHECK: %[[ZERO:.+]] = nn.fill(0.000000e+00
// CHECK: %[[START:.+]] = nn.select %{{.+}}, %[[ZERO]], %[[EARLIER]]
// CHECK: %[[SUM:.+]] = nn.add %[[START]]
// CHECK: nn.write @gradient$w, %[[SUM]]

// SINGLE-NOT: nn.read @gradient$w
// SINGLE: nn.write @gradient$w
nn.parameter @w : tensor<f32> = constant [1.0]
nn.state control "loss" @control$loss : tensor<f32>
func.func @entry$micro() {
  %w = nn.read @w : tensor<f32>
  %loss = nn.exp %w : tensor<f32>
  nn.write @control$loss, %loss : tensor<f32>
  return
}
