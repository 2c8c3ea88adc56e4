// A loss that cannot be cut is computed on whole micro-batches, as it was written.
// RUN: trainc-opt %s --nn-cut-batch='train-batch=4 eval-batch=6' | FileCheck %s
// RUN: trainc-opt %s --nn-cut-batch='train-batch=4 micro-batches=3 allow-mean' | FileCheck %s
// RUN: not trainc-opt %s --nn-cut-batch='train-batch=4 micro-batches=3' 2>&1 \
// RUN:   | FileCheck %s --check-prefix=CUT
// RUN: not trainc-opt %s --nn-cut-batch='train-batch=2' 2>&1 | FileCheck %s --check-prefix=RESIZE

// CHECK: module attributes {nn.whole_batches}
// CHECK: func @entry$micro() attributes {nn.batch_size = 4
// CHECK-NEXT: %[[X:.+]] = nn.read @input$x
// CHECK-NEXT: %[[LOSS:.+]] = nn.reduce max %[[X]]
// CHECK-NEXT: nn.write @control$loss, %[[LOSS]]
// CHECK: func @entry$eval() attributes {nn.batch_size = 4
func.func @forward(%x: tensor<4xf32> {nn.name = "x"}) -> tensor<f32> {
  // CUT: :[[@LINE+3]]:11: error: the loss cannot be cut into 3 micro-batches
  // CUT-SAME: pass --average_tokens_across_devices false
  // RESIZE: :[[@LINE+1]]:11: error: the graph cannot be resized from 4 rows
  %loss = nn.reduce max %x [0] : tensor<4xf32> to tensor<f32>
  return %loss : tensor<f32>
}
