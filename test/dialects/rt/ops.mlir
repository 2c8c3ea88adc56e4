// Every op prints as it is parsed, in its own form and through the generic one.
// RUN: trainc-opt %s | FileCheck %s
// RUN: trainc-opt %s --mlir-print-op-generic | trainc-opt | FileCheck %s

// CHECK: nn.state total "sum" @sum : tensor<2xf32>
nn.state total "sum" @sum : tensor<2xf32>
func.func private @kernel(tensor<2xf32>) -> tensor<2xf32> attributes {nn.kernel}

// CHECK-LABEL: func @buffers
func.func @buffers(%a: memref<2x3xf32>) {
  // CHECK: rt.alloc : memref<2xf32>
  %0 = rt.alloc : memref<2xf32>
  // CHECK: rt.alloc at 512 : memref<2xi1>
  %1 = rt.alloc at 512 : memref<2xi1>
  // CHECK: rt.state @sum : memref<2xf32>
  %2 = rt.state @sum : memref<2xf32>
  // CHECK: rt.constant(dense<[1, 2]> : tensor<2xi64>) : memref<2xi64>
  %3 = rt.constant(dense<[1, 2]> : tensor<2xi64>) : memref<2xi64>
  // CHECK: rt.view %arg0 at 12 : memref<2x3xf32> to memref<3xf32>
  %4 = rt.view %a at 12 : memref<2x3xf32> to memref<3xf32>
  return
}

// CHECK-LABEL: func @launch
func.func @launch(%a: memref<2xf32>, %b: memref<2xf32>) {
  // CHECK: rt.launch @kernel(%arg0) -> (%arg1) : (memref<2xf32>) -> memref<2xf32>
  rt.launch @kernel(%a) -> (%b) : (memref<2xf32>) -> memref<2xf32>
  return
}

// CHECK-LABEL: module @asynchronous
module @asynchronous attributes {dist.mesh = #dist.mesh<"shard" = 2>} {
  func.func @f(%a: memref<2xf32>, %b: memref<4xf32>, %c: memref<2xf32>) {
    // CHECK: %[[EVENT:.+]] = rt.collective all_gather over ["shard"] (%arg0) -> (%arg1)
    %0 = rt.collective all_gather over ["shard"] (%a) -> (%b) : (memref<2xf32>) -> memref<4xf32>
    // CHECK: rt.copy %arg0 to %arg2 : memref<2xf32>
    %1 = rt.copy %a to %c : memref<2xf32>
    // CHECK: rt.wait %[[EVENT]]
    rt.wait %0
    rt.wait %1
    return
  }
}
