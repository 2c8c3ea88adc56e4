// RUN: trainc-opt %s --dist-shard-state --dist-localize \
// RUN:   | FileCheck %s --implicit-check-not=dist.unshard --implicit-check-not="= dist.shard"
// RUN: trainc-opt %s --dist-shard-state=deterministic --dist-localize=deterministic \
// RUN:   | FileCheck %s --check-prefix=BLOCKS

!t = tensor<7x5xf32>

module attributes {dist.mesh = #dist.mesh<"replica" = 1, "shard" = 4>} {
  nn.parameter @w : !t = constant [0.0] {dist.unit = 0}
  nn.state control "norm" @norm : tensor<f32>
  nn.state total "rows" @rows : tensor<7xf32>

  // Positions start at the shard's first element, and the one past the end is zero.
  // CHECK-LABEL: func @entry$init
  // CHECK-NOT: 7x5
  // CHECK: nn.read @control$rank
  // CHECK: %[[IOTA:.+]] = nn.iota : tensor<9xi64>
  // CHECK: %[[POSITIONS:.+]] = nn.add %[[IOTA]]
  // CHECK: %[[VALUES:.+]] = nn.cast %[[POSITIONS]]
  // CHECK: %[[END:.+]] = nn.fill(35 : i64)
  // CHECK: %[[REAL:.+]] = nn.compare lt %[[POSITIONS]], %[[END]]
  // CHECK: nn.select %[[REAL]], %[[VALUES]]
  func.func @entry$init() {
    %0 = nn.iota : tensor<7x5xi64>
    %1 = nn.cast %0 : tensor<7x5xi64> to !t
    nn.write @w, %1 : !t
    return
  }

  // CHECK-LABEL: func @entry$update
  // CHECK-NOT: 7x5
  // CHECK: %[[MASKED:.+]] = nn.select
  // CHECK: nn.reduce sum %[[MASKED]] [0] : tensor<9xf32>
  // CHECK: dist.start all_reduce
  // BLOCKS-LABEL: func @entry$update
  // BLOCKS: nn.reduce sum {{.*}} tensor<1x16xf32> to tensor<1xf32>
  // BLOCKS: dist.start all_gather
  // BLOCKS: nn.reduce sum {{.*}} tensor<3xf32> to tensor<f32>
  func.func @entry$update() {
    %w = nn.read @w : !t
    %0 = nn.mul %w, %w : !t
    %1 = nn.reduce sum %0 [0, 1] : !t to tensor<f32>
    nn.write @norm, %1 : tensor<f32>
    return
  }

  // What needs the rows needs the whole.
  // CHECK-LABEL: func @entry$refresh
  // CHECK: dist.start all_gather
  // CHECK: nn.reduce sum {{.*}} tensor<7x5xf32> to tensor<7xf32>
  func.func @entry$refresh() {
    %w = nn.read @w : !t
    %0 = nn.reduce sum %w [1] : !t to tensor<7xf32>
    nn.write @rows, %0 : tensor<7xf32>
    return
  }
}
