// RUN: trainc-opt %s --split-input-file --cpu-lower-kernels --verify-diagnostics | FileCheck %s

!v = vector<16xf32>

// No library's version decides the bits.
// CHECK-LABEL: llvm.func @polynomials
// CHECK-NOT: {{llvm.call|llvm.intr.(log|tanh|atan|exp)}}
// CHECK: llvm.return
func.func @polynomials(%number: f32) -> !v {
  %x = vector.broadcast %number : f32 to !v
  %0 = math.log %x : !v
  %1 = math.tanh %0 : !v
  %2 = math.erf %1 : !v
  %3 = math.atan %2 : !v
  %4 = math.log1p %3 : !v
  %5 = math.expm1 %4 : !v
  return %5 : !v
}

// CHECK-LABEL: llvm.func @power
// CHECK-NEXT: llvm.intr.pow
func.func @power(%x: !v) -> !v {
  %y = math.powf %x, %x : !v
  return %y : !v
}

// No flag lets LLVM contract or reorder the arithmetic.
// CHECK-LABEL: llvm.func @loop
// CHECK-NOT: fastmath
// CHECK: llvm.cond_br
// CHECK-NOT: fastmath
func.func @loop(%x: !v, %turns: i64) -> !v {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %y = scf.for %turn = %zero to %turns step %one iter_args(%sum = %x) -> !v : i64 {
    %product = arith.mulf %sum, %x : !v
    %next = arith.addf %product, %x : !v
    scf.yield %next : !v
  }
  return %y : !v
}

// -----

// expected-error @below {{failed to legalize operation 'nn.state'}}
nn.state total "sum" @sum : tensor<f32>
