// Every op prints as it is parsed, in its own form and through the generic one.
// RUN: trainc-opt %s | FileCheck %s
// RUN: trainc-opt %s --mlir-print-op-generic | trainc-opt | FileCheck %s

// CHECK: nn.parameter @drawn : tensor<3x5xf32> = normal [0.000000e+00, 2.000000e-02]
nn.parameter @drawn : tensor<3x5xf32> = normal [0.000000e+00, 2.000000e-02]
// CHECK: nn.parameter @tied : tensor<3xf32> = uniform [-1.000000e+00, 1.000000e+00]
// CHECK-SAME: {aliases = ["b"]}
nn.parameter @tied : tensor<3xf32> = uniform [-1.000000e+00, 1.000000e+00] {aliases = ["b"]}
// CHECK: nn.parameter @padded : tensor<3xf32> = constant [1.000000e+00]
// CHECK-SAME: {frozen, zero_row = 2 : i64}
nn.parameter @padded : tensor<3xf32> = constant [1.000000e+00] {frozen, zero_row = 2 : i64}
// CHECK: nn.state input "ids" @ids : tensor<2xi32> {ranges =
// CHECK-SAME: [{limit = 3 : i64, location = "m.tc:1:2"}]}
nn.state input "ids" @ids : tensor<2xi32> {ranges = [{limit = 3 : i64, location = "m.tc:1:2"}]}
// CHECK: nn.state eval_input "ids" @eval_ids : tensor<2xi32>
nn.state eval_input "ids" @eval_ids : tensor<2xi32>
// CHECK: nn.state control "rows" @rows : tensor<i64>
nn.state control "rows" @rows : tensor<i64>
// CHECK: nn.state total "micro.0" @total : tensor<f32>
nn.state total "micro.0" @total : tensor<f32>
// CHECK: nn.state index_check "micro.0" @check : tensor<i64>
nn.state index_check "micro.0" @check : tensor<i64>
// CHECK: nn.state gradient "tied" @gradient : tensor<3xf32>
nn.state gradient "tied" @gradient : tensor<3xf32>
// CHECK: nn.state optimizer "tied" @moment : tensor<3xf32>
nn.state optimizer "tied" @moment : tensor<3xf32>

// CHECK-LABEL: func @state
func.func @state(%a: tensor<3xf32>) {
  // CHECK: nn.read @drawn : tensor<3x5xf32>
  %0 = nn.read @drawn : tensor<3x5xf32>
  // CHECK: nn.write @gradient, %arg0 : tensor<3xf32>
  nn.write @gradient, %a : tensor<3xf32>
  return
}

// CHECK-LABEL: func @sources
func.func @sources() {
  // CHECK: nn.fill(1.500000e+00 : f32) : tensor<2xf32>
  %0 = nn.fill(1.500000e+00 : f32) : tensor<2xf32>
  // CHECK: nn.fill(true) : tensor<2xi1>
  %1 = nn.fill(true) : tensor<2xi1>
  // CHECK: nn.literal dense<[1, 2]> : tensor<2xi32>
  %2 = nn.literal dense<[1, 2]> : tensor<2xi32>
  // CHECK: nn.iota : tensor<2x3xi64>
  %3 = nn.iota : tensor<2x3xi64>
  // CHECK: nn.random uniform stream 0 : tensor<2xf32>
  %4 = nn.random uniform stream 0 : tensor<2xf32>
  // CHECK: nn.random normal stream 1 : tensor<2xf32>
  %5 = nn.random normal stream 1 : tensor<2xf32>
  // CHECK: nn.dropout_mask 2.500000e-01 stream 2 : tensor<2xf32>
  %6 = nn.dropout_mask 2.500000e-01 stream 2 : tensor<2xf32>
  return
}

// CHECK-LABEL: func @unary
func.func @unary(%a: tensor<2xf32>) {
  // CHECK: nn.copy %arg0 : tensor<2xf32>
  %0 = nn.copy %a : tensor<2xf32>
  // CHECK: nn.neg %arg0 : tensor<2xf32>
  %1 = nn.neg %a : tensor<2xf32>
  // CHECK: nn.abs %arg0 : tensor<2xf32>
  %2 = nn.abs %a : tensor<2xf32>
  // CHECK: nn.exp %arg0 : tensor<2xf32>
  %3 = nn.exp %a : tensor<2xf32>
  // CHECK: nn.expm1 %arg0 : tensor<2xf32>
  %4 = nn.expm1 %a : tensor<2xf32>
  // CHECK: nn.log %arg0 : tensor<2xf32>
  %5 = nn.log %a : tensor<2xf32>
  // CHECK: nn.log1p %arg0 : tensor<2xf32>
  %6 = nn.log1p %a : tensor<2xf32>
  // CHECK: nn.sqrt %arg0 : tensor<2xf32>
  %7 = nn.sqrt %a : tensor<2xf32>
  // CHECK: nn.sin %arg0 : tensor<2xf32>
  %8 = nn.sin %a : tensor<2xf32>
  // CHECK: nn.cos %arg0 : tensor<2xf32>
  %9 = nn.cos %a : tensor<2xf32>
  // CHECK: nn.atan %arg0 : tensor<2xf32>
  %10 = nn.atan %a : tensor<2xf32>
  // CHECK: nn.tanh %arg0 : tensor<2xf32>
  %11 = nn.tanh %a : tensor<2xf32>
  // CHECK: nn.erf %arg0 : tensor<2xf32>
  %12 = nn.erf %a : tensor<2xf32>
  // CHECK: nn.floor %arg0 : tensor<2xf32>
  %13 = nn.floor %a : tensor<2xf32>
  // CHECK: nn.round %arg0 : tensor<2xf32>
  %14 = nn.round %a : tensor<2xf32>
  // CHECK: nn.detach %arg0 : tensor<2xf32>
  %15 = nn.detach %a : tensor<2xf32>
  // CHECK: nn.rsqrt %arg0 : tensor<2xf32>
  %16 = nn.rsqrt %a : tensor<2xf32>
  // CHECK: nn.sigmoid %arg0 : tensor<2xf32>
  %17 = nn.sigmoid %a : tensor<2xf32>
  // CHECK: nn.silu %arg0 : tensor<2xf32>
  %18 = nn.silu %a : tensor<2xf32>
  // CHECK: nn.gelu %arg0 : tensor<2xf32>
  %19 = nn.gelu %a : tensor<2xf32>
  // CHECK: nn.gelu_tanh %arg0 : tensor<2xf32>
  %20 = nn.gelu_tanh %a : tensor<2xf32>
  // CHECK: nn.silu_slope %arg0 : tensor<2xf32>
  %21 = nn.silu_slope %a : tensor<2xf32>
  // CHECK: nn.gelu_slope %arg0 : tensor<2xf32>
  %22 = nn.gelu_slope %a : tensor<2xf32>
  // CHECK: nn.gelu_tanh_slope %arg0 : tensor<2xf32>
  %23 = nn.gelu_tanh_slope %a : tensor<2xf32>
  return
}

// CHECK-LABEL: func @binary
func.func @binary(%a: tensor<2xf32>, %b: tensor<2xi64>) {
  // CHECK: nn.add %arg0, %arg0 : tensor<2xf32>
  %0 = nn.add %a, %a : tensor<2xf32>
  // CHECK: nn.sub %arg0, %arg0 : tensor<2xf32>
  %1 = nn.sub %a, %a : tensor<2xf32>
  // CHECK: nn.mul %arg0, %arg0 : tensor<2xf32>
  %2 = nn.mul %a, %a : tensor<2xf32>
  // CHECK: nn.div %arg0, %arg0 : tensor<2xf32>
  %3 = nn.div %a, %a : tensor<2xf32>
  // CHECK: nn.pow %arg0, %arg0 : tensor<2xf32>
  %4 = nn.pow %a, %a : tensor<2xf32>
  // CHECK: nn.max %arg0, %arg0 : tensor<2xf32>
  %5 = nn.max %a, %a : tensor<2xf32>
  // CHECK: nn.min %arg0, %arg0 : tensor<2xf32>
  %6 = nn.min %a, %a : tensor<2xf32>
  // CHECK: nn.floor_div %arg1, %arg1 : tensor<2xi64>
  %7 = nn.floor_div %b, %b : tensor<2xi64>
  // CHECK: nn.and %arg1, %arg1 : tensor<2xi64>
  %8 = nn.and %b, %b : tensor<2xi64>
  // CHECK: nn.or %arg1, %arg1 : tensor<2xi64>
  %9 = nn.or %b, %b : tensor<2xi64>
  // CHECK: nn.xor %arg1, %arg1 : tensor<2xi64>
  %10 = nn.xor %b, %b : tensor<2xi64>
  // CHECK: nn.hash %arg1, %arg1 : tensor<2xi64>
  %11 = nn.hash %b, %b : tensor<2xi64>
  return
}

// CHECK-LABEL: func @conditions
func.func @conditions(%a: tensor<2xf32>, %b: tensor<2xi1>) {
  // CHECK: nn.compare eq %arg0, %arg0 : tensor<2xf32>
  %0 = nn.compare eq %a, %a : tensor<2xf32>
  // CHECK: nn.compare ne %arg0, %arg0 : tensor<2xf32>
  %1 = nn.compare ne %a, %a : tensor<2xf32>
  // CHECK: nn.compare lt %arg0, %arg0 : tensor<2xf32>
  %2 = nn.compare lt %a, %a : tensor<2xf32>
  // CHECK: nn.compare le %arg0, %arg0 : tensor<2xf32>
  %3 = nn.compare le %a, %a : tensor<2xf32>
  // CHECK: nn.compare gt %arg0, %arg0 : tensor<2xf32>
  %4 = nn.compare gt %a, %a : tensor<2xf32>
  // CHECK: nn.compare ge %arg0, %arg0 : tensor<2xf32>
  %5 = nn.compare ge %a, %a : tensor<2xf32>
  // CHECK: nn.select %arg1, %arg0, %arg0 : tensor<2xf32>
  %6 = nn.select %b, %a, %a : tensor<2xf32>
  // CHECK: nn.cast %arg1 : tensor<2xi1> to tensor<2xf32>
  %7 = nn.cast %b : tensor<2xi1> to tensor<2xf32>
  return
}

// CHECK-LABEL: func @shapes
func.func @shapes(%a: tensor<1x6xf32>, %b: tensor<1x6xi32>) {
  // CHECK: nn.reshape %arg0 : tensor<1x6xf32> to tensor<2x3xf32>
  %0 = nn.reshape %a : tensor<1x6xf32> to tensor<2x3xf32>
  // CHECK: nn.transpose %arg0 [1, 0] : tensor<1x6xf32> to tensor<6x1xf32>
  %1 = nn.transpose %a [1, 0] : tensor<1x6xf32> to tensor<6x1xf32>
  // CHECK: nn.broadcast %arg0 : tensor<1x6xf32> to tensor<4x6xf32>
  %2 = nn.broadcast %a : tensor<1x6xf32> to tensor<4x6xf32>
  // CHECK: nn.slice %arg0 axis 1 from 2 : tensor<1x6xf32> to tensor<1x4xf32>
  %3 = nn.slice %a axis 1 from 2 : tensor<1x6xf32> to tensor<1x4xf32>
  // CHECK: nn.slice %arg0 axis 1 from 1 step 2 : tensor<1x6xf32> to tensor<1x3xf32>
  %4 = nn.slice %a axis 1 from 1 step 2 : tensor<1x6xf32> to tensor<1x3xf32>
  // CHECK: nn.concat %arg0, %arg0 axis 0 : tensor<1x6xf32>, tensor<1x6xf32> to tensor<2x6xf32>
  %5 = nn.concat %a, %a axis 0 : tensor<1x6xf32>, tensor<1x6xf32> to tensor<2x6xf32>
  // CHECK: nn.gather %arg0[%arg1] axis 1 {unchecked}
  // CHECK-SAME: : tensor<1x6xf32>, tensor<1x6xi32> to tensor<1x6xf32>
  %6 = nn.gather %a[%b] axis 1 {unchecked} : tensor<1x6xf32>, tensor<1x6xi32> to tensor<1x6xf32>
  // CHECK: nn.scatter_add %arg0[%arg1], %arg0 axis 1
  // CHECK-SAME: : tensor<1x6xf32>, tensor<1x6xi32>, tensor<1x6xf32>
  %7 = nn.scatter_add %a[%b], %a axis 1 : tensor<1x6xf32>, tensor<1x6xi32>, tensor<1x6xf32>
  return
}

// CHECK-LABEL: func @reductions
func.func @reductions(%a: tensor<2x3xf32>, %b: tensor<2xi64>) {
  // CHECK: nn.reduce sum %arg0 [0, 1] : tensor<2x3xf32> to tensor<f32>
  %0 = nn.reduce sum %a [0, 1] : tensor<2x3xf32> to tensor<f32>
  // CHECK: nn.reduce max %arg0 [1] : tensor<2x3xf32> to tensor<2xf32>
  %1 = nn.reduce max %a [1] : tensor<2x3xf32> to tensor<2xf32>
  // CHECK: nn.reduce min %arg0 [0] : tensor<2x3xf32> to tensor<3xf32>
  %2 = nn.reduce min %a [0] : tensor<2x3xf32> to tensor<3xf32>
  // CHECK: nn.reduce prod %arg1 [0] : tensor<2xi64> to tensor<i64>
  %3 = nn.reduce prod %b [0] : tensor<2xi64> to tensor<i64>
  // CHECK: nn.cumsum %arg0 axis 1 {reverse} : tensor<2x3xf32>
  %4 = nn.cumsum %a axis 1 {reverse} : tensor<2x3xf32>
  // CHECK: nn.softmax %arg0 : tensor<2x3xf32>
  %5 = nn.softmax %a : tensor<2x3xf32>
  // CHECK: nn.logsumexp %arg0 : tensor<2x3xf32> to tensor<2xf32>
  %6 = nn.logsumexp %a : tensor<2x3xf32> to tensor<2xf32>
  // CHECK: nn.normalize %arg0 epsilon 1.000000e-05 {centered} : tensor<2x3xf32>
  %7 = nn.normalize %a epsilon 1.000000e-05 {centered} : tensor<2x3xf32>
  // CHECK: nn.cross_entropy %arg0, %arg1 ignored -100 smoothing 1.000000e-01
  %8 = nn.cross_entropy %a, %b ignored -100 smoothing 1.000000e-01
      : tensor<2x3xf32>, tensor<2xi64> to tensor<2xf32>
  return
}

// CHECK-LABEL: func @products
func.func @products(%a: tensor<5x2x3xf32>, %b: tensor<5x3x4xf32>) {
  // CHECK: nn.matmul %arg0, %arg1 : tensor<5x2x3xf32>, tensor<5x3x4xf32> to tensor<5x2x4xf32>
  %0 = nn.matmul %a, %b : tensor<5x2x3xf32>, tensor<5x3x4xf32> to tensor<5x2x4xf32>
  return
}

!q = tensor<1x3x4x8xf32>
!k = tensor<1x5x2x8xf32>
!scores = tensor<1x4x3x5xf32>
!rows = tensor<1x4x2x3xf32>
!delta = tensor<1x4x3xf32>

// CHECK-LABEL: func @attention
func.func @attention(%a: !q, %b: !k, %c: !scores, %d: !rows, %e: !delta) {
  // CHECK: nn.attention %arg0, %arg1, %arg1
  // CHECK-SAME: {after = 0 : si64, before = 2 : si64, scale = 5.000000e-01 : f64}
  %0:2 = nn.attention %a, %b, %b {after = 0 : si64, before = 2 : si64, scale = 5.000000e-01 : f64}
      : (!q, !k, !k) -> (!q, !rows)
  // CHECK: nn.attention %arg0, %arg1, %arg1 bias %arg2 {scale = 1.000000e+00 : f64}
  %1:2 = nn.attention %a, %b, %b bias %c {scale = 1.000000e+00 : f64}
      : (!q, !k, !k, !scores) -> (!q, !rows)
  // CHECK: nn.attention %arg0, %arg1, %arg1 keep %arg2 {scale = 1.000000e+00 : f64}
  %2:2 = nn.attention %a, %b, %b keep %c {scale = 1.000000e+00 : f64}
      : (!q, !k, !k, !scores) -> (!q, !rows)
  // CHECK: nn.attention_grad %arg0, %arg1, %arg1 bias %arg2 keep %arg2 from %arg3, %arg0, %arg4
  %3:3 = nn.attention_grad %a, %b, %b bias %c keep %c from %d, %a, %e
      {scale = 1.0} : (!q, !k, !k, !scores, !scores, !rows, !q, !delta)
      -> (!q, tensor<1x5x4x8xf32>, tensor<1x5x4x8xf32>)
  return
}
