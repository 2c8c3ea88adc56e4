// Pointwise ops that read the same elements share a kernel, though neither uses the other.
// RUN: trainc-opt %s --split-input-file --nn-fuse-kernels | FileCheck %s

!x = tensor<32x32xf32>

// CHECK-LABEL: module @shared_input
// CHECK: %{{.+}}:2 = call
// CHECK-NOT: call
// CHECK: func.func private
// CHECK-DAG: nn.exp %arg0
// CHECK-DAG: nn.sin %arg0
module @shared_input {
  nn.state total "x" @x : !x
  nn.state total "y" @y : !x
  nn.state total "z" @z : !x
  func.func @entry$micro() {
    %x = nn.read @x : !x
    %y = nn.exp %x : !x
    %z = nn.sin %x : !x
    nn.write @y, %y : !x
    nn.write @z, %z : !x
    return
  }
}

// -----

!x = tensor<32x32xf32>

// The second kernel reads the input in another order.
// CHECK-LABEL: module @other_order
// CHECK-COUNT-2: call
module @other_order {
  nn.state total "x" @x : !x
  nn.state total "y" @y : !x
  nn.state total "z" @z : !x
  func.func @entry$micro() {
    %x = nn.read @x : !x
    %y = nn.exp %x : !x
    %turned = nn.transpose %x [1, 0] : !x to !x
    %z = nn.sin %turned : !x
    nn.write @y, %y : !x
    nn.write @z, %z : !x
    return
  }
}

// -----

!x = tensor<32x32xf32>

// A product between them needs the first.
// CHECK-LABEL: module @not_adjacent
// CHECK: func.func private
// CHECK-NEXT: nn.exp
// CHECK-NEXT: return
// CHECK: nn.matmul
// CHECK: nn.sin
module @not_adjacent {
  nn.state total "x" @x : !x
  nn.state total "y" @y : !x
  nn.state total "z" @z : !x
  func.func @entry$micro() {
    %x = nn.read @x : !x
    %exp = nn.exp %x : !x
    %y = nn.matmul %exp, %x : !x, !x to !x
    %z = nn.sin %x : !x
    nn.write @y, %y : !x
    nn.write @z, %z : !x
    return
  }
}

// -----

!x = tensor<32x32xf32>
!narrow = tensor<32x32xbf16>

// Each reader widens for itself, so the f32 form is never stored.
// CHECK-LABEL: module @widening_is_repeated
// CHECK-COUNT-2: call {{.*}}(tensor<32x32xbf16>) ->
// CHECK-NOT: call
module @widening_is_repeated {
  nn.state total "x" @x : !narrow
  nn.state total "y" @y : !x
  nn.state total "z" @z : tensor<32xf32>
  func.func @entry$micro() {
    %x = nn.read @x : !narrow
    %wide = nn.cast %x : !narrow to !x
    %y = nn.exp %wide : !x
    %z = nn.reduce sum %wide [0] : !x to tensor<32xf32>
    nn.write @y, %y : !x
    nn.write @z, %z : tensor<32xf32>
    return
  }
}
