// The rules of single ops are tested with the dialect.
// RUN: trainc-opt %s --split-input-file --nn-build-gradients --verify-diagnostics | FileCheck %s

// The others get no state, so the optimizer leaves them alone.
// CHECK-LABEL: module @trained_parameters
// CHECK-NOT: nn.state gradient
// CHECK: nn.state gradient "trained" @gradient$trained : tensor<f32>
// CHECK-NOT: nn.state gradient
module @trained_parameters {
  nn.parameter @trained : tensor<f32> = constant [1.0]
  nn.parameter @frozen : tensor<f32> = constant [1.0] {frozen}
  nn.parameter @unused : tensor<f32> = constant [1.0]
  nn.parameter @detached : tensor<f32> = constant [1.0]
  nn.parameter @compared : tensor<f32> = constant [1.0]
  nn.state control "loss" @control$loss : tensor<f32>
  func.func @entry$micro() {
    %trained = nn.read @trained : tensor<f32>
    %frozen = nn.read @frozen : tensor<f32>
    %detached = nn.read @detached : tensor<f32>
    %compared = nn.read @compared : tensor<f32>
    %constant = nn.detach %detached : tensor<f32>
    %product = nn.mul %trained, %frozen : tensor<f32>
    %larger = nn.compare gt %compared, %product : tensor<f32>
    %loss = nn.select %larger, %product, %constant : tensor<f32>
    nn.write @control$loss, %loss : tensor<f32>
    return
  }
}

// -----

// Two reads of a parameter give one sum, and evaluation gets no backward pass.
// CHECK-LABEL: module @tied
// CHECK: nn.write @control$loss
// CHECK: %[[SUM:.+]] = nn.add
// CHECK-NEXT: nn.write @gradient$w, %[[SUM]]
// CHECK-NOT: @gradient$w
module @tied {
  nn.parameter @w : tensor<f32> = constant [1.0]
  nn.state control "loss" @control$loss : tensor<f32>
  func.func @entry$micro() {
    %first = nn.read @w : tensor<f32>
    %second = nn.read @w : tensor<f32>
    %loss = nn.mul %first, %second : tensor<f32>
    nn.write @control$loss, %loss : tensor<f32>
    return
  }
  func.func @entry$eval() {
    %loss = nn.read @w : tensor<f32>
    nn.write @control$loss, %loss : tensor<f32>
    return
  }
}

// -----

!q = tensor<1x3x4x8xf32>
!k = tensor<1x3x2x8xf32>
!bias = tensor<1x4x3x3xf32>

// The attention kernels give no gradient to a bias. The definition repeats the shared key heads,
// masks what is outside the bounds, and gives zeros for a query that sees nothing.
// CHECK-LABEL: module @learned_bias
// CHECK-NOT: nn.attention
// CHECK: %[[BIAS:.+]] = nn.read @bias
// CHECK: nn.broadcast {{.*}} to tensor<1x3x2x2x8xf32>
// CHECK: nn.matmul
// CHECK: nn.add %{{.+}}, %[[BIAS]]
// CHECK: nn.compare gt
// CHECK: %[[BEFORE:.+]] = nn.fill(-1 : i64)
// CHECK: nn.compare lt %{{.+}}, %[[BEFORE]]
// CHECK: %[[WEIGHTS:.+]] = nn.softmax
// CHECK: %[[SEEN:.+]] = nn.select %{{.+}}, %{{.+}}, %[[WEIGHTS]]
// CHECK: nn.matmul %[[SEEN]]
// CHECK-NOT: nn.attention
// CHECK: nn.write @gradient$bias
module @learned_bias {
  nn.parameter @bias : !bias = constant [1.0]
  nn.state control "loss" @control$loss : tensor<f32>
  func.func @entry$micro() {
    %bias = nn.read @bias : !bias
    %q = nn.fill(1.0 : f32) : !q
    %k = nn.fill(1.0 : f32) : !k
    %y:2 = nn.attention %q, %k, %k bias %bias {scale = 0.5, before = 1 : si64, after = 0 : si64}
        : (!q, !k, !k, !bias) -> (!q, tensor<1x4x2x3xf32>)
    %loss = nn.reduce sum %y#0 [0, 1, 2, 3] : !q to tensor<f32>
    nn.write @control$loss, %loss : tensor<f32>
    return
  }
}

// -----

// Each chunk's backward op comes before the next chunk starts, and the marks are gone.
// CHECK-LABEL: module @chunks
// CHECK-NOT: nn.chunk
// CHECK: nn.gelu %{{.+}} : tensor
// CHECK: nn.gelu_slope
// CHECK: nn.silu %{{.+}} : tensor
// CHECK: nn.silu_slope
module @chunks {
  nn.parameter @w : tensor<f32> = constant [1.0]
  nn.state control "loss" @control$loss : tensor<f32>
  func.func @entry$micro() {
    %w = nn.read @w : tensor<f32>
    %first = nn.silu %w {nn.chunk = 0} : tensor<f32>
    %second = nn.gelu %w {nn.chunk = 1} : tensor<f32>
    %loss = nn.add %first, %second : tensor<f32>
    nn.write @control$loss, %loss : tensor<f32>
    return
  }
}

// -----

nn.parameter @w : tensor<f32> = constant [1.0]
nn.state control "loss" @control$loss : tensor<f32>
func.func @entry$micro() {
  %w = nn.read @w : tensor<f32>
  // expected-error @below {{'nn.silu_slope' op has no gradient rule}}
  %loss = nn.silu_slope %w : tensor<f32>
  nn.write @control$loss, %loss : tensor<f32>
  return
}

// -----

nn.parameter @w : tensor<f32> = constant [1.0] {frozen}
nn.state control "loss" @control$loss : tensor<f32>
func.func @entry$micro() {
  %w = nn.read @w : tensor<f32>
  // expected-error @below {{there is nothing to train}}
  %loss = nn.exp %w : tensor<f32>
  nn.write @control$loss, %loss : tensor<f32>
  return
}

// -----

// expected-error @below {{there is no entry 'micro' that writes a loss}}
module {
  func.func @entry$micro() {
    return
  }
}
