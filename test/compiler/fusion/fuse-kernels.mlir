// RUN: trainc-opt %s --split-input-file --nn-fuse-kernels | FileCheck %s

// CHECK-LABEL: module @chain
// CHECK: call
// CHECK-NOT: call
// CHECK: func.func private
// CHECK-SAME: attributes {nn.kernel}
// CHECK-NEXT: nn.exp
// CHECK-NEXT: nn.mul
// CHECK-NEXT: return
module @chain {
  nn.state total "x" @x : tensor<32x8xf32>
  nn.state total "y" @y : tensor<32x8xf32>
  func.func @entry$micro() {
    %x = nn.read @x : tensor<32x8xf32>
    %exp = nn.exp %x : tensor<32x8xf32>
    %y = nn.mul %exp, %x : tensor<32x8xf32>
    nn.write @y, %y : tensor<32x8xf32>
    return
  }
}

// -----

// A value that is needed later too is a second result, and is computed once.
// CHECK-LABEL: module @two_outputs
// CHECK: %{{.+}}:2 = call
// CHECK-NOT: call
// CHECK: func.func private
// CHECK-NEXT: nn.exp
// CHECK-NEXT: nn.sin
// CHECK-NEXT: return
module @two_outputs {
  nn.state total "x" @x : tensor<32x8xf32>
  nn.state total "y" @y : tensor<32x8xf32>
  nn.state total "z" @z : tensor<32x8xf32>
  func.func @entry$micro() {
    %x = nn.read @x : tensor<32x8xf32>
    %z = nn.exp %x : tensor<32x8xf32>
    %y = nn.sin %z : tensor<32x8xf32>
    nn.write @y, %y : tensor<32x8xf32>
    nn.write @z, %z : tensor<32x8xf32>
    return
  }
}

// -----

// CHECK-LABEL: module @shared_function
// CHECK: call @[[KERNEL:[^(]+]](
// CHECK: call @[[KERNEL]](
// CHECK: func.func private
// CHECK-NOT: func.func
module @shared_function {
  nn.state total "x" @x : tensor<32x8xf32>
  nn.state total "y" @y : tensor<32x8xf32>
  nn.state total "a" @a : tensor<32x8xf32>
  nn.state total "b" @b : tensor<32x8xf32>
  func.func @entry$micro() {
    %x = nn.read @x : tensor<32x8xf32>
    %a = nn.read @a : tensor<32x8xf32>
    %y = nn.exp %x : tensor<32x8xf32>
    %b = nn.exp %a : tensor<32x8xf32>
    nn.write @y, %y : tensor<32x8xf32>
    nn.write @b, %b : tensor<32x8xf32>
    return
  }
}

// -----

// The ops and the types are equal, but the numbers are not.
// CHECK-LABEL: module @attributes_differ
// CHECK: nn.fill(2.0
// CHECK: func.func private
// CHECK: nn.fill(3.0
module @attributes_differ {
  nn.state total "x" @x : tensor<32x8xf32>
  nn.state total "y" @y : tensor<32x8xf32>
  nn.state total "z" @z : tensor<32x8xf32>
  nn.state total "a" @a : tensor<32x8xf32>
  func.func @entry$micro() {
    %x = nn.read @x : tensor<32x8xf32>
    %a = nn.read @a : tensor<32x8xf32>
    %two = nn.fill(2.0 : f32) : tensor<32x8xf32>
    %three = nn.fill(3.0 : f32) : tensor<32x8xf32>
    %y = nn.mul %x, %two : tensor<32x8xf32>
    %z = nn.mul %a, %three : tensor<32x8xf32>
    nn.write @y, %y : tensor<32x8xf32>
    nn.write @z, %z : tensor<32x8xf32>
    return
  }
}

// -----

// The ops are equal, but are connected differently.
// CHECK-LABEL: module @operands_differ
// CHECK: func.func private
// CHECK: nn.sub %{{.+}}, %arg0
// CHECK: func.func private
// CHECK: nn.sub %arg0, %{{.+}}
module @operands_differ {
  nn.state total "x" @x : tensor<32x8xf32>
  nn.state total "y" @y : tensor<32x8xf32>
  nn.state total "z" @z : tensor<32x8xf32>
  nn.state total "a" @a : tensor<32x8xf32>
  func.func @entry$micro() {
    %x = nn.read @x : tensor<32x8xf32>
    %a = nn.read @a : tensor<32x8xf32>
    %first = nn.exp %x : tensor<32x8xf32>
    %y = nn.sub %first, %x : tensor<32x8xf32>
    %second = nn.exp %a : tensor<32x8xf32>
    %z = nn.sub %a, %second : tensor<32x8xf32>
    nn.write @y, %y : tensor<32x8xf32>
    nn.write @z, %z : tensor<32x8xf32>
    return
  }
}

// -----

// CHECK-LABEL: module @literal_is_an_argument
// CHECK: %[[LITERAL:.+]] = nn.literal
// CHECK: call {{.*}}(%[[LITERAL]])
module @literal_is_an_argument {
  nn.state total "y" @y : tensor<2xf32>
  func.func @entry$micro() {
    %literal = nn.literal dense<[1.0, 2.0]> : tensor<2xf32>
    %y = nn.exp %literal : tensor<2xf32>
    nn.write @y, %y : tensor<2xf32>
    return
  }
}

// -----

// A mask that is made from positions is never stored.
// CHECK-LABEL: module @mask_is_repeated
// CHECK-COUNT-2: call
// CHECK-NOT: call
// CHECK: func.func private
// CHECK: nn.iota
// CHECK: nn.compare
// CHECK: func.func private
// CHECK: nn.iota
// CHECK: nn.compare
module @mask_is_repeated {
  nn.state total "x" @x : tensor<32x8xf32>
  nn.state total "y" @y : tensor<32x8xf32>
  nn.state total "z" @z : tensor<32x8xf32>
  nn.state total "w" @w : tensor<8x8xf32>
  func.func @entry$micro() {
    %x = nn.read @x : tensor<32x8xf32>
    %place = nn.iota : tensor<32x8xi64>
    %five = nn.fill(5 : i64) : tensor<32x8xi64>
    %mask = nn.compare lt %place, %five : tensor<32x8xi64>
    %zero = nn.fill(0.0 : f32) : tensor<32x8xf32>
    %y = nn.select %mask, %x, %zero : tensor<32x8xf32>
    %w = nn.read @w : tensor<8x8xf32>
    %product = nn.matmul %y, %w : tensor<32x8xf32>, tensor<8x8xf32> to tensor<32x8xf32>
    %z = nn.select %mask, %zero, %product : tensor<32x8xf32>
    nn.write @y, %y : tensor<32x8xf32>
    nn.write @z, %z : tensor<32x8xf32>
    return
  }
}

// -----

// Whole rows are an offset into a buffer, and stay outside. Columns are the kernel's business.
// CHECK-LABEL: module @views
// CHECK: nn.slice %{{.+}} axis 0 from 4
// CHECK: call
// CHECK-NOT: call
// CHECK: func.func private
// CHECK-NEXT: nn.slice %arg0 axis 1 from 2
module @views {
  nn.state total "x" @x : tensor<32x8xf32>
  nn.state total "y" @y : tensor<4x3xf32>
  func.func @entry$micro() {
    %x = nn.read @x : tensor<32x8xf32>
    %rows = nn.slice %x axis 0 from 4 : tensor<32x8xf32> to tensor<4x8xf32>
    %block = nn.slice %rows axis 1 from 2 : tensor<4x8xf32> to tensor<4x3xf32>
    %y = nn.exp %block : tensor<4x3xf32>
    nn.write @y, %y : tensor<4x3xf32>
    return
  }
}

// -----

// State is dense, so a transposed value is copied.
// CHECK-LABEL: module @written_view
// CHECK: call
// CHECK-NOT: call
// CHECK: func.func private
// CHECK-NEXT: nn.transpose
// CHECK-NEXT: nn.copy
module @written_view {
  nn.state total "x" @x : tensor<8x32xf32>
  nn.state total "y" @y : tensor<32x8xf32>
  func.func @entry$micro() {
    %x = nn.read @x : tensor<8x32xf32>
    %y = nn.transpose %x [1, 0] : tensor<8x32xf32> to tensor<32x8xf32>
    nn.write @y, %y : tensor<32x8xf32>
    return
  }
}

// -----

// A row is reduced and used again while it is in the cache.
// CHECK-LABEL: module @rows
// CHECK: call
// CHECK-NOT: call
// CHECK: func.func private
// CHECK-SAME: nn.rows = 32
// CHECK-NEXT: nn.exp
// CHECK-NEXT: nn.reduce sum
// CHECK: nn.div
module @rows {
  nn.state total "x" @x : tensor<32x8xf32>
  nn.state total "y" @y : tensor<32x8xf32>
  func.func @entry$micro() {
    %x = nn.read @x : tensor<32x8xf32>
    %exp = nn.exp %x : tensor<32x8xf32>
    %sums = nn.reduce sum %exp [1] : tensor<32x8xf32> to tensor<32xf32>
    %column = nn.reshape %sums : tensor<32xf32> to tensor<32x1xf32>
    %wide = nn.broadcast %column : tensor<32x1xf32> to tensor<32x8xf32>
    %y = nn.div %exp, %wide : tensor<32x8xf32>
    nn.write @y, %y : tensor<32x8xf32>
    return
  }
}

// -----

// The shapes fit, but each row needs the sums of all the others.
// CHECK-LABEL: module @other_rows_sums
// CHECK-COUNT-2: call
// CHECK-NOT: call
// CHECK: func.func private
// CHECK-NEXT: nn.reduce sum
// CHECK-NEXT: return
module @other_rows_sums {
  nn.state total "x" @x : tensor<32x32xf32>
  nn.state total "y" @y : tensor<32x32xf32>
  func.func @entry$micro() {
    %x = nn.read @x : tensor<32x32xf32>
    %sums = nn.reduce sum %x [1] : tensor<32x32xf32> to tensor<32xf32>
    %row = nn.reshape %sums : tensor<32xf32> to tensor<1x32xf32>
    %wide = nn.broadcast %row : tensor<1x32xf32> to tensor<32x32xf32>
    %y = nn.div %x, %wide : tensor<32x32xf32>
    nn.write @y, %y : tensor<32x32xf32>
    return
  }
}

// -----

// The exponential would be computed again for each row.
// CHECK-LABEL: module @not_once_a_row
// CHECK-COUNT-2: call
// CHECK-NOT: call
// CHECK: func.func private
// CHECK-NEXT: nn.exp
// CHECK-NEXT: return
module @not_once_a_row {
  nn.state total "x" @x : tensor<32x8xf32>
  nn.state total "y" @y : tensor<32x8xf32>
  nn.state total "v" @v : tensor<1x8xf32>
  func.func @entry$micro() {
    %x = nn.read @x : tensor<32x8xf32>
    %v = nn.read @v : tensor<1x8xf32>
    %exp = nn.exp %v : tensor<1x8xf32>
    %wide = nn.broadcast %exp : tensor<1x8xf32> to tensor<32x8xf32>
    %y = nn.mul %x, %wide : tensor<32x8xf32>
    nn.write @y, %y : tensor<32x8xf32>
    return
  }
}

// -----

// CHECK-LABEL: module @column_reduction
// CHECK: call
// CHECK-NOT: call
// CHECK: func.func private
// CHECK-NEXT: nn.mul
// CHECK-NEXT: nn.reduce sum %{{.+}} [0]
// CHECK-NEXT: nn.sqrt
module @column_reduction {
  nn.state total "x" @x : tensor<32x8xf32>
  nn.state total "y" @y : tensor<8xf32>
  func.func @entry$micro() {
    %x = nn.read @x : tensor<32x8xf32>
    %squares = nn.mul %x, %x : tensor<32x8xf32>
    %sums = nn.reduce sum %squares [0] : tensor<32x8xf32> to tensor<8xf32>
    %y = nn.sqrt %sums : tensor<8xf32>
    nn.write @y, %y : tensor<8xf32>
    return
  }
}

// -----

// The indices are computed on the way, but the table has to be in memory.
// CHECK-LABEL: module @gather
// CHECK-COUNT-2: call
// CHECK-NOT: call
// CHECK: func.func private
// CHECK-NEXT: nn.exp
// CHECK-NEXT: return
// CHECK: func.func private
// CHECK-NEXT: nn.neg
// CHECK-NEXT: nn.gather
// CHECK-NEXT: nn.sin
module @gather {
  nn.state total "x" @x : tensor<8xf32>
  nn.state total "i" @i : tensor<3xi32>
  nn.state total "y" @y : tensor<3xf32>
  func.func @entry$micro() {
    %x = nn.read @x : tensor<8xf32>
    %i = nn.read @i : tensor<3xi32>
    %table = nn.exp %x : tensor<8xf32>
    %indices = nn.neg %i : tensor<3xi32>
    %picked = nn.gather %table[%indices] axis 0 : tensor<8xf32>, tensor<3xi32> to tensor<3xf32>
    %y = nn.sin %picked : tensor<3xf32>
    nn.write @y, %y : tensor<3xf32>
    return
  }
}
