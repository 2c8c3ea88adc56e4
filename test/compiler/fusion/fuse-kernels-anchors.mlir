// Kernels whose loops one op decides.
// RUN: trainc-opt %s --split-input-file --nn-fuse-kernels | FileCheck %s

// A bias, an activation and a residual follow the product in its kernel.
// CHECK-LABEL: module @epilogue
// CHECK: call
// CHECK-NOT: call
// CHECK: func.func private
// CHECK: nn.matmul
// CHECK: nn.add
// CHECK: nn.gelu
// CHECK: nn.add
module @epilogue {
  nn.state total "x" @x : tensor<32x8xf32>
  nn.state total "y" @y : tensor<32x8xf32>
  nn.state total "w" @w : tensor<8x8xf32>
  nn.state total "bias" @bias : tensor<1x8xf32>
  func.func @entry$micro() {
    %x = nn.read @x : tensor<32x8xf32>
    %w = nn.read @w : tensor<8x8xf32>
    %bias = nn.read @bias : tensor<1x8xf32>
    %product = nn.matmul %x, %w : tensor<32x8xf32>, tensor<8x8xf32> to tensor<32x8xf32>
    %wide = nn.broadcast %bias : tensor<1x8xf32> to tensor<32x8xf32>
    %biased = nn.add %product, %wide : tensor<32x8xf32>
    %active = nn.gelu %biased : tensor<32x8xf32>
    %y = nn.add %active, %x : tensor<32x8xf32>
    nn.write @y, %y : tensor<32x8xf32>
    return
  }
}

// -----

// A product reads each element many times, so its operands are in memory.
// CHECK-LABEL: module @no_prologue
// CHECK-COUNT-2: call
// CHECK-NOT: call
// CHECK: func.func private
// CHECK-NEXT: nn.exp
// CHECK-NEXT: return
module @no_prologue {
  nn.state total "x" @x : tensor<32x8xf32>
  nn.state total "y" @y : tensor<32x8xf32>
  nn.state total "w" @w : tensor<8x8xf32>
  func.func @entry$micro() {
    %x = nn.read @x : tensor<32x8xf32>
    %w = nn.read @w : tensor<8x8xf32>
    %exp = nn.exp %x : tensor<32x8xf32>
    %y = nn.matmul %exp, %w : tensor<32x8xf32>, tensor<8x8xf32> to tensor<32x8xf32>
    nn.write @y, %y : tensor<32x8xf32>
    return
  }
}

// -----

// A transpose is only strides, and needs no copy.
// CHECK-LABEL: module @strided_operand
// CHECK: call
// CHECK-NOT: call
// CHECK: func.func private
// CHECK-NEXT: nn.transpose
// CHECK-NEXT: nn.matmul
module @strided_operand {
  nn.state total "x" @x : tensor<32x8xf32>
  nn.state total "y" @y : tensor<32x8xf32>
  nn.state total "w" @w : tensor<8x8xf32>
  func.func @entry$micro() {
    %x = nn.read @x : tensor<32x8xf32>
    %w = nn.read @w : tensor<8x8xf32>
    %turned = nn.transpose %w [1, 0] : tensor<8x8xf32> to tensor<8x8xf32>
    %y = nn.matmul %x, %turned : tensor<32x8xf32>, tensor<8x8xf32> to tensor<32x8xf32>
    nn.write @y, %y : tensor<32x8xf32>
    return
  }
}

// -----

// No strides describe this reshape.
// CHECK-LABEL: module @copied_operand
// CHECK-COUNT-2: call
// CHECK-NOT: call
// CHECK: func.func private
// CHECK: nn.copy
// CHECK: func.func private
// CHECK-NEXT: nn.matmul
module @copied_operand {
  nn.state total "x" @x : tensor<2x32x4xf32>
  nn.state total "y" @y : tensor<32x8xf32>
  nn.state total "w" @w : tensor<8x8xf32>
  func.func @entry$micro() {
    %x = nn.read @x : tensor<2x32x4xf32>
    %w = nn.read @w : tensor<8x8xf32>
    %heads = nn.transpose %x [1, 0, 2] : tensor<2x32x4xf32> to tensor<32x2x4xf32>
    %merged = nn.reshape %heads : tensor<32x2x4xf32> to tensor<32x8xf32>
    %y = nn.matmul %merged, %w : tensor<32x8xf32>, tensor<8x8xf32> to tensor<32x8xf32>
    nn.write @y, %y : tensor<32x8xf32>
    return
  }
}

// -----

// CHECK-LABEL: module @one_product
// CHECK-COUNT-2: call
// CHECK-NOT: call
// CHECK: func.func private
// CHECK-NEXT: nn.matmul
// CHECK-NEXT: return
// CHECK: func.func private
// CHECK-NEXT: nn.matmul
// CHECK-NEXT: nn.add
module @one_product {
  nn.state total "x" @x : tensor<32x8xf32>
  nn.state total "y" @y : tensor<32x8xf32>
  nn.state total "w" @w : tensor<8x8xf32>
  nn.state total "v" @v : tensor<8x8xf32>
  func.func @entry$micro() {
    %x = nn.read @x : tensor<32x8xf32>
    %w = nn.read @w : tensor<8x8xf32>
    %v = nn.read @v : tensor<8x8xf32>
    %first = nn.matmul %x, %w : tensor<32x8xf32>, tensor<8x8xf32> to tensor<32x8xf32>
    %second = nn.matmul %x, %v : tensor<32x8xf32>, tensor<8x8xf32> to tensor<32x8xf32>
    %y = nn.add %first, %second : tensor<32x8xf32>
    nn.write @y, %y : tensor<32x8xf32>
    return
  }
}

// -----

// A tile holds no whole row, so the activation stays with the product and the sum comes after.
// CHECK-LABEL: module @epilogue_before_reduction
// CHECK-COUNT-2: call
// CHECK-NOT: call
// CHECK: func.func private
// CHECK-NEXT: nn.matmul
// CHECK-NEXT: nn.tanh
// CHECK-NEXT: return
module @epilogue_before_reduction {
  nn.state total "x" @x : tensor<32x8xf32>
  nn.state total "y" @y : tensor<32xf32>
  nn.state total "w" @w : tensor<8x8xf32>
  func.func @entry$micro() {
    %x = nn.read @x : tensor<32x8xf32>
    %w = nn.read @w : tensor<8x8xf32>
    %product = nn.matmul %x, %w : tensor<32x8xf32>, tensor<8x8xf32> to tensor<32x8xf32>
    %active = nn.tanh %product : tensor<32x8xf32>
    %y = nn.reduce sum %active [1] : tensor<32x8xf32> to tensor<32xf32>
    nn.write @y, %y : tensor<32xf32>
    return
  }
}

// -----

// An epilogue sees the product at its own position alone.
// CHECK-LABEL: module @no_transposed_epilogue
// CHECK-COUNT-2: call
// CHECK-NOT: call
// CHECK: func.func private
// CHECK-NEXT: nn.matmul
// CHECK-NEXT: return
module @no_transposed_epilogue {
  nn.state total "w" @w : tensor<8x8xf32>
  nn.state total "y" @y : tensor<8x8xf32>
  func.func @entry$micro() {
    %w = nn.read @w : tensor<8x8xf32>
    %product = nn.matmul %w, %w : tensor<8x8xf32>, tensor<8x8xf32> to tensor<8x8xf32>
    %turned = nn.transpose %product [1, 0] : tensor<8x8xf32> to tensor<8x8xf32>
    %y = nn.add %product, %turned : tensor<8x8xf32>
    nn.write @y, %y : tensor<8x8xf32>
    return
  }
}

// -----

// What feeds one of these three joins its kernel, and what follows it does not.
// CHECK-LABEL: module @concat_comes_last
// CHECK-COUNT-2: call
// CHECK-NOT: call
// CHECK: func.func private
// CHECK-NEXT: nn.exp
// CHECK-NEXT: nn.concat
// CHECK-NEXT: return
module @concat_comes_last {
  nn.state total "x" @x : tensor<8xf32>
  nn.state total "y" @y : tensor<16xf32>
  func.func @entry$micro() {
    %x = nn.read @x : tensor<8xf32>
    %exp = nn.exp %x : tensor<8xf32>
    %last = nn.concat %exp, %x axis 0 : tensor<8xf32>, tensor<8xf32> to tensor<16xf32>
    %y = nn.sin %last : tensor<16xf32>
    nn.write @y, %y : tensor<16xf32>
    return
  }
}

// -----

// CHECK-LABEL: module @cumsum_comes_last
// CHECK-COUNT-2: call
// CHECK-NOT: call
// CHECK: func.func private
// CHECK-NEXT: nn.exp
// CHECK-NEXT: nn.cumsum
// CHECK-NEXT: return
module @cumsum_comes_last {
  nn.state total "x" @x : tensor<8xf32>
  nn.state total "y" @y : tensor<8xf32>
  func.func @entry$micro() {
    %x = nn.read @x : tensor<8xf32>
    %exp = nn.exp %x : tensor<8xf32>
    %last = nn.cumsum %exp axis 0 : tensor<8xf32>
    %y = nn.sin %last : tensor<8xf32>
    nn.write @y, %y : tensor<8xf32>
    return
  }
}

// -----

// CHECK-LABEL: module @scatter_add_comes_last
// CHECK-COUNT-2: call
// CHECK-NOT: call
// CHECK: func.func private
// CHECK-NEXT: nn.exp
// CHECK-NEXT: nn.scatter_add
// CHECK-NEXT: return
module @scatter_add_comes_last {
  nn.state total "x" @x : tensor<8xf32>
  nn.state total "i" @i : tensor<8xi32>
  nn.state total "y" @y : tensor<3xf32>
  nn.state total "base" @base : tensor<3xf32>
  func.func @entry$micro() {
    %x = nn.read @x : tensor<8xf32>
    %i = nn.read @i : tensor<8xi32>
    %base = nn.read @base : tensor<3xf32>
    %exp = nn.exp %x : tensor<8xf32>
    %last = nn.scatter_add %base[%i], %exp axis 0 : tensor<3xf32>, tensor<8xi32>, tensor<8xf32>
    %y = nn.sin %last : tensor<3xf32>
    nn.write @y, %y : tensor<3xf32>
    return
  }
}

// -----

!q = tensor<1x6x1x8xf32>
!scores = tensor<1x1x6x6xf32>

// A bias that is computed from a row of data is never stored whole.
// CHECK-LABEL: module @attention_mask
// CHECK: call
// CHECK-NOT: call
// CHECK: func.func private
// CHECK: nn.broadcast
// CHECK: nn.sub
// CHECK: nn.attention
module @attention_mask {
  nn.state total "q" @q : !q
  nn.state total "y" @y : !q
  nn.state total "times" @times : tensor<1x1x1x6xf32>
  func.func @entry$micro() {
    %q = nn.read @q : !q
    %times = nn.read @times : tensor<1x1x1x6xf32>
    %keys = nn.broadcast %times : tensor<1x1x1x6xf32> to !scores
    %queries = nn.transpose %keys [0, 1, 3, 2] : !scores to !scores
    %bias = nn.sub %keys, %queries : !scores
    %y:2 = nn.attention %q, %q, %q bias %bias {scale = 1.0}
        : (!q, !q, !q, !scores) -> (!q, tensor<1x1x2x6xf32>)
    nn.write @y, %y#0 : !q
    return
  }
}

// -----

// Waiting for its user would keep the large product alive during the second one.
// CHECK-LABEL: module @shrinking_op_is_not_put_off
// CHECK-COUNT-4: call
// CHECK-NOT: call
// CHECK: func.func private
// CHECK-NEXT: nn.matmul
// CHECK-NEXT: return
// CHECK: func.func private
// CHECK-NEXT: nn.reduce sum
// CHECK-NEXT: return
module @shrinking_op_is_not_put_off {
  nn.state total "x" @x : tensor<32x8xf32>
  nn.state total "w" @w : tensor<8x8xf32>
  nn.state total "y" @y : tensor<8xf32>
  nn.state total "z" @z : tensor<32x8xf32>
  func.func @entry$micro() {
    %x = nn.read @x : tensor<32x8xf32>
    %w = nn.read @w : tensor<8x8xf32>
    %large = nn.matmul %x, %w : tensor<32x8xf32>, tensor<8x8xf32> to tensor<32x8xf32>
    %sums = nn.reduce sum %large [0] : tensor<32x8xf32> to tensor<8xf32>
    %z = nn.matmul %x, %w : tensor<32x8xf32>, tensor<8x8xf32> to tensor<32x8xf32>
    nn.write @z, %z : tensor<32x8xf32>
    %y = nn.exp %sums : tensor<8xf32>
    nn.write @y, %y : tensor<8xf32>
    return
  }
}
