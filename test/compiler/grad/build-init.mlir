// RUN: trainc-opt %s --split-input-file --nn-build-init | FileCheck %s

// A frozen parameter needs its values too.
// CHECK-LABEL: module @constant
// CHECK: nn.literal dense<2.500000e+00>
// CHECK-NOT: nn.hash
// CHECK: nn.write @w
module @constant {
  nn.parameter @w : tensor<2x3xf32> = constant [2.5] {frozen}
}

// -----

// A draw from [0, 1), times the distance between the bounds, plus the lower one.
// CHECK-LABEL: module @uniform
// CHECK: %[[SEED:.+]] = nn.read @control$seed
// CHECK: %[[NAME:.+]] = nn.literal dense<[[KEY:-?[0-9]+]]>
// CHECK: nn.hash %[[SEED]], %[[NAME]]
// CHECK-NOT: nn.cos
// CHECK: nn.literal dense<4.000000e+00>
// CHECK: nn.mul
// CHECK: nn.literal dense<-1.000000e+00>
// CHECK: nn.add
// CHECK: nn.write @w
module @uniform {
  nn.parameter @w : tensor<2x3xf32> = uniform [-1.0, 3.0]
}

// -----

// The key comes from the name, whatever else the model holds.
// CHECK-LABEL: module @keyed_by_name
// CHECK-NOT: dense<[[KEY]]>
// CHECK: nn.write @other
// CHECK: nn.literal dense<[[KEY]]>
// CHECK: nn.write @w
module @keyed_by_name {
  nn.parameter @other : tensor<2x3xf32> = uniform [-1.0, 3.0]
  nn.parameter @w : tensor<2x3xf32> = uniform [-1.0, 3.0]
}

// -----

// A standard draw, times the deviation, plus the mean.
// CHECK-LABEL: module @normal
// CHECK: nn.cos
// CHECK: nn.literal dense<5.000000e-01>
// CHECK: nn.mul
// CHECK: nn.literal dense<3.000000e+00>
// CHECK: nn.add
module @normal {
  nn.parameter @w : tensor<2x3xf32> = normal [3.0, 0.5]
}

// -----

// CHECK-LABEL: module @zero_row
// CHECK: %[[WIDTH:.+]] = nn.fill(3 : i64)
// CHECK: nn.floor_div %{{.+}}, %[[WIDTH]]
// CHECK: %[[ROW:.+]] = nn.fill(2 : i64)
// CHECK: %[[IS_ROW:.+]] = nn.compare eq %{{.+}}, %[[ROW]]
// CHECK: %[[ZERO:.+]] = nn.fill(0.000000e+00
// CHECK: %[[VALUES:.+]] = nn.select %[[IS_ROW]], %[[ZERO]]
// CHECK: nn.write @w, %[[VALUES]]
module @zero_row {
  nn.parameter @w : tensor<5x3xf32> = constant [1.0] {zero_row = 2}
}
