// RUN: trainc-opt %s --nn-freeze='globs=blocks.*.weight,head.weight' | FileCheck %s
// RUN: trainc-opt %s --nn-freeze | FileCheck %s --check-prefix=NONE
// RUN: not trainc-opt %s --nn-freeze='globs=*.bias,last*' 2>&1 | FileCheck %s --check-prefix=MISS
// RUN: not trainc-opt %s --nn-freeze='globs=blocks' 2>&1 | FileCheck %s --check-prefix=MODULE

// NONE-NOT: frozen
// MISS: error: --freeze 'last*' matches no parameter; the model's are named like 'table.weight'
// MODULE: error: --freeze 'blocks' matches no parameter; did you mean 'blocks.*'?

// A tied parameter is frozen by any of its names.
// CHECK: @table.weight {{.*}}frozen
nn.parameter @table.weight : tensor<2xf32> = constant [0.0] {aliases = ["head.weight"]}

// A star matches dots too.
// CHECK: @blocks.0.up.weight {{.*}}frozen
nn.parameter @blocks.0.up.weight : tensor<2xf32> = constant [0.0]

// CHECK: @blocks.0.up.bias
// CHECK-NOT: frozen
nn.parameter @blocks.0.up.bias : tensor<2xf32> = constant [0.0]
