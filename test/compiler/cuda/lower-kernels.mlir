// RUN: trainc-opt %s --cuda-generate-kernels --cuda-lower-kernels \
// RUN:   | FileCheck %s --implicit-check-not=arith. --implicit-check-not=fastmath

// CHECK: llvm.func @normalize({{.+}}) attributes {{.+}}nvvm.kernel{{.+}}nvvm.minctasm = 1
// CHECK-DAG: nvvm.read.ptx.sreg.tid.x
// CHECK-DAG: llvm.call @__nv_expf
// CHECK-DAG: nvvm.shfl.sync bfly
func.func private @normalize(%x: tensor<4x64xf32>) -> tensor<4xf32>
    attributes {nn.kernel, nn.rows = 4} {
  %powers = nn.exp %x : tensor<4x64xf32>
  %y = nn.reduce sum %powers [1] : tensor<4x64xf32> to tensor<4xf32>
  return %y : tensor<4xf32>
}
