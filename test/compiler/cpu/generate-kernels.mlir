// What holds on each architecture, however the kernels are tiled.
// RUN: trainc-opt %s --split-input-file --cpu-generate-kernels=arch=avx512 --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=nn.
// RUN: trainc-opt %s --split-input-file --cpu-generate-kernels=arch=avx2 --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=nn.

// Only the kernel is left. It has many tasks, and whole vectors need no mask.
// CHECK-LABEL: module @signature
// CHECK-NEXT: func @negate(%arg0: !llvm.ptr, %arg1: i64, %arg2: i64, %arg3: !llvm.ptr)
// CHECK-SAME: cpu.grain = {{[1-9][0-9]*}} : i64, cpu.scratch_bytes = 0 : i64
// CHECK-SAME: cpu.tasks = {{[1-9][0-9]+}} : i64
// CHECK-NOT: masked
// CHECK: arith.negf %{{.+}} : vector<16xf32>
// CHECK-NOT: {{masked|entry}}
module @signature {
  nn.state total "sum" @sum : tensor<f32>
  func.func @entry$micro() {
    return
  }
  func.func private @negate(%x: tensor<1048576xf32>) -> tensor<1048576xf32> attributes {nn.kernel} {
    %y = nn.neg %x : tensor<1048576xf32>
    return %y : tensor<1048576xf32>
  }
}

// -----

// Five elements are no work for a second thread, and nothing past them is touched.
// CHECK-LABEL: module @short_vector
// CHECK: cpu.tasks = 1 : i64
// CHECK: llvm.intr.masked.load
// CHECK: llvm.intr.masked.store
module @short_vector {
  func.func private @negate(%x: tensor<5xf32>) -> tensor<5xf32> attributes {nn.kernel} {
    %y = nn.neg %x : tensor<5xf32>
    return %y : tensor<5xf32>
  }
}

// -----

// An output may share an input's memory, so every load comes before the first store. The product
// and the sum round apart, as they would in two kernels.
// CHECK-LABEL: module @loads_before_stores
// CHECK-NOT: {{llvm.store|math.fma}}
// CHECK: arith.mulf
// CHECK-NOT: {{llvm.store|math.fma}}
// CHECK: arith.addf
// CHECK-COUNT-2: llvm.store
// CHECK-NOT: llvm.load
module @loads_before_stores {
  func.func private @both(%a: tensor<16xf32>, %b: tensor<16xf32>)
      -> (tensor<16xf32>, tensor<16xf32>) attributes {nn.kernel} {
    %square = nn.mul %a, %a : tensor<16xf32>
    %sum = nn.add %square, %b : tensor<16xf32>
    return %square, %sum : tensor<16xf32>, tensor<16xf32>
  }
}

// -----

// Vectors stay within a row, so a slice and a broadcast need no gather.
// CHECK-LABEL: module @views
// CHECK-NOT: gather
module @views {
  func.func private @scale(%x: tensor<4x50xf32>, %row: tensor<1x20xf32>) -> tensor<4x20xf32>
      attributes {nn.kernel} {
    %part = nn.slice %x axis 1 from 7 : tensor<4x50xf32> to tensor<4x20xf32>
    %wide = nn.broadcast %row : tensor<1x20xf32> to tensor<4x20xf32>
    %y = nn.mul %part, %wide : tensor<4x20xf32>
    return %y : tensor<4x20xf32>
  }
}

// -----

// An index is clamped to the table, and an embedding's row is read as consecutive elements.
// CHECK-LABEL: module @embedding
// CHECK: %[[LAST:.+]] = arith.constant 99 : i64
// CHECK: arith.minui %{{.+}}, %[[LAST]]
// CHECK-NOT: gather
module @embedding {
  func.func private @embed(%table: tensor<100x32xf32>, %ids: tensor<4x1xi32>) -> tensor<4x32xf32>
      attributes {nn.kernel} {
    %indices = nn.broadcast %ids : tensor<4x1xi32> to tensor<4x32xi32>
    %y = nn.gather %table[%indices] axis 0
        : tensor<100x32xf32>, tensor<4x32xi32> to tensor<4x32xf32>
    return %y : tensor<4x32xf32>
  }
}

// -----

// The lanes past a row's end hold the identity, which for a maximum is not zero.
// CHECK-LABEL: module @row_reduction
// CHECK: %[[LOWEST:.+]] = arith.constant dense<0xFF800000>
// CHECK: %[[LOADED:.+]] = llvm.intr.masked.load
// CHECK: arith.select %{{.+}}, %[[LOADED]], %[[LOWEST]]
// CHECK: arith.maximumf
module @row_reduction {
  func.func private @largest(%x: tensor<4x5xf32>) -> tensor<4xf32>
      attributes {nn.kernel, nn.rows = 4} {
    %y = nn.reduce max %x [1] : tensor<4x5xf32> to tensor<4xf32>
    return %y : tensor<4xf32>
  }
}

// -----

// A product packs its operands in scratch memory, and sums by fused multiply-adds.
// CHECK-LABEL: module @product
// CHECK-DAG: cpu.scratch_bytes = {{[1-9]}}
// CHECK-DAG: math.fma {{.*}} : vector<16xf32>
// CHECK-DAG: math.tanh {{.*}} : vector<16xf32>
module @product {
  func.func private @layer(%x: tensor<24x40xf32>, %w: tensor<40x64xf32>) -> tensor<24x64xf32>
      attributes {nn.kernel} {
    %product = nn.matmul %x, %w : tensor<24x40xf32>, tensor<40x64xf32> to tensor<24x64xf32>
    %y = nn.tanh %product : tensor<24x64xf32>
    return %y : tensor<24x64xf32>
  }
}

// -----

!q = tensor<1x8192x1x16xf32>
!rows = tensor<1x1x2x8192xf32>

// The scores would take 268 MB. The scratch memory has at most seven digits.
// CHECK-LABEL: module @attention
// CHECK: cpu.scratch_bytes = {{[0-9]{1,7} }}: i64
module @attention {
  func.func private @attend(%q: !q) -> (!q, !rows) attributes {nn.kernel} {
    %y:2 = nn.attention %q, %q, %q {scale = 1.0} : (!q, !q, !q) -> (!q, !rows)
    return %y#0, %y#1 : !q, !rows
  }
}

// -----

func.func private @activate(%x: tensor<5xf32>) -> tensor<5xf32> attributes {nn.kernel} {
  // expected-error @below {{must be decomposed before code is generated}}
  %y = nn.gelu %x : tensor<5xf32>
  return %y : tensor<5xf32>
}
