// RUN: trainc-opt %s --nn-fold-uniform | FileCheck %s

// Positions that rise by one start no new document.
// CHECK-LABEL: func @one_document
// CHECK-NEXT: %[[ZERO:.+]] = nn.fill(0 : i64)
// CHECK-NEXT: return %[[ZERO]]
func.func @one_document() -> tensor<4xi64> {
  %positions = nn.iota : tensor<5xi64>
  %later = nn.slice %positions axis 0 from 1 : tensor<5xi64> to tensor<4xi64>
  %earlier = nn.slice %positions axis 0 from 0 : tensor<5xi64> to tensor<4xi64>
  %steps = nn.sub %later, %earlier : tensor<4xi64>
  %one = nn.fill(1 : i64) : tensor<4xi64>
  %restarts = nn.compare ne %steps, %one : tensor<4xi64>
  %counts = nn.cast %restarts : tensor<4xi1> to tensor<4xi64>
  %documents = nn.cumsum %counts axis 0 : tensor<4xi64>
  return %documents : tensor<4xi64>
}

// CHECK-LABEL: func @uneven_or_unknown
// CHECK-COUNT-2: nn.cumsum
func.func @uneven_or_unknown(%x: tensor<4xi64>) -> (tensor<4xi64>, tensor<4xi64>) {
  %one = nn.fill(1 : i64) : tensor<4xi64>
  %0 = nn.cumsum %one axis 0 : tensor<4xi64>
  %1 = nn.cumsum %x axis 0 : tensor<4xi64>
  return %0, %1 : tensor<4xi64>, tensor<4xi64>
}
