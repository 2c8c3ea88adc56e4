// RUN: trainc-opt %s --nn-autocast=compute=bf16 --nn-simplify \
// RUN:   | FileCheck %s --implicit-check-not=nn.pin --implicit-check-not=nn.unpin
// RUN: trainc-opt %s --nn-autocast=compute=f16 | FileCheck %s --check-prefix=F16
// RUN: trainc-opt %s --nn-autocast | FileCheck %s --check-prefix=F32 --implicit-check-not=nn.cast \
// RUN:   --implicit-check-not=nn.pin --implicit-check-not=nn.unpin
// RUN: trainc-opt %s --nn-autocast='compute=bf16 cast-parameters buffers=f16' \
// RUN:   | FileCheck %s --check-prefix=STORED

!x = tensor<4x4xf32>
!q = tensor<1x4x1x4xf32>
nn.parameter @w : !x = constant [1.0]
nn.parameter @gain : !x = constant [1.0]
nn.parameter @bias : tensor<4xf32> = constant [1.0]
nn.state input "x" @x : !x
nn.state total "y" @y : !x

// CHECK-LABEL: func @entry$product
// CHECK-DAG: %[[X:.+]] = nn.read @x
// CHECK-DAG: %[[W:.+]] = nn.read @w
// CHECK-DAG: %[[LEFT:.+]] = nn.cast %[[X]] : {{.*}} to tensor<4x4xbf16>
// CHECK-DAG: %[[RIGHT:.+]] = nn.cast %[[W]] : {{.*}} to tensor<4x4xbf16>
// CHECK: %[[SUM:.+]] = nn.matmul %[[LEFT]], %[[RIGHT]] {linear = #nn.linear<"w" : input, weight>}
// CHECK-NEXT: %[[ROUNDED:.+]] = nn.cast %[[SUM]] : {{.*}} to tensor<4x4xbf16>
// CHECK-NEXT: %[[Y:.+]] = nn.cast %[[ROUNDED]]
// CHECK-NEXT: nn.write @y, %[[Y]]
// F16: nn.matmul {{.*}} : tensor<4x4xf16>, tensor<4x4xf16> to tensor<4x4xf32>
// F32: nn.matmul {{.*}} {linear = #nn.linear<"w" : input, weight>} : tensor<4x4xf32>
func.func @entry$product() {
  %x = nn.read @x : !x
  %w = nn.read @w : !x
  %y = nn.matmul %x, %w : !x, !x to !x
  nn.write @y, %y : !x
  return
}

// CHECK-LABEL: func @entry$weight_on_the_left
// CHECK: #nn.linear<"w" : weight, input>
func.func @entry$weight_on_the_left() {
  %x = nn.read @x : !x
  %w = nn.read @w : !x
  %turned = nn.transpose %w [1, 0] : !x to !x
  %y = nn.matmul %turned, %x : !x, !x to !x
  nn.write @y, %y : !x
  return
}

// A function of parameters is a weight too.
// CHECK-LABEL: func @entry$derived_weight
// CHECK: #nn.linear<"w" : input, weight>
func.func @entry$derived_weight() {
  %x = nn.read @x : !x
  %w = nn.read @w : !x
  %gain = nn.read @gain : !x
  %weight = nn.mul %w, %gain : !x
  %y = nn.matmul %x, %weight : !x, !x to !x
  nn.write @y, %y : !x
  return
}

// Both depend on data, so this is no linear layer. The casts between the two products cancel.
// CHECK-LABEL: func @entry$two_activations
// CHECK: %[[FIRST:.+]] = nn.matmul
// CHECK-NEXT: %[[H:.+]] = nn.cast %[[FIRST]]
// CHECK-NEXT: nn.matmul %[[H]], %[[H]] : tensor<4x4xbf16>
func.func @entry$two_activations() {
  %x = nn.read @x : !x
  %w = nn.read @w : !x
  %h = nn.matmul %x, %w : !x, !x to !x
  %y = nn.matmul %h, %h : !x, !x to !x
  nn.write @y, %y : !x
  return
}

// Tables from positions and data keep their digits.
// CHECK-LABEL: func @entry$no_parameter
// CHECK-NOT: nn.cast
// CHECK: return
func.func @entry$no_parameter() {
  %x = nn.read @x : !x
  %y = nn.matmul %x, %x : !x, !x to !x
  nn.write @y, %y : !x
  return
}

// CHECK-LABEL: func @entry$bias
// CHECK: %[[PRODUCT:.+]] = nn.matmul
// CHECK-NOT: nn.cast
// CHECK: %[[SUM:.+]] = nn.add %[[PRODUCT]]
// CHECK-NEXT: nn.cast %[[SUM]] : {{.*}} to tensor<4x4xbf16>
func.func @entry$bias() {
  %x = nn.read @x : !x
  %w = nn.read @w : !x
  %bias = nn.read @bias : tensor<4xf32>
  %product = nn.matmul %x, %w : !x, !x to !x
  %row = nn.reshape %bias : tensor<4xf32> to tensor<1x4xf32>
  %rows = nn.broadcast %row : tensor<1x4xf32> to !x
  %y = nn.add %product, %rows : !x
  nn.write @y, %y : !x
  return
}

// This is no bias. The product is rounded first, and the sum with an f32 tensor stays f32.
// CHECK-LABEL: func @entry$residual
// CHECK: %[[PRODUCT:.+]] = nn.matmul
// CHECK-NEXT: nn.cast %[[PRODUCT]]
// CHECK: %[[SUM:.+]] = nn.add
// CHECK-NEXT: nn.write @y, %[[SUM]]
func.func @entry$residual() {
  %x = nn.read @x : !x
  %w = nn.read @w : !x
  %product = nn.matmul %x, %w : !x, !x to !x
  %y = nn.add %product, %x : !x
  nn.write @y, %y : !x
  return
}

// CHECK-LABEL: func @entry$narrow_operands
// CHECK: %[[GELU:.+]] = nn.gelu
// CHECK-NEXT: nn.cast %[[GELU]]
// CHECK: %[[SCALED:.+]] = nn.mul
// CHECK-NEXT: nn.cast %[[SCALED]]
func.func @entry$narrow_operands() {
  %x = nn.read @x : !x
  %w = nn.read @w : !x
  %h = nn.matmul %x, %w : !x, !x to !x
  %gelu = nn.gelu %h : !x
  %three = nn.fill(3.0 : f32) : !x
  %y = nn.mul %gelu, %three : !x
  nn.write @y, %y : !x
  return
}

// CHECK-LABEL: func @entry$wide_ops
// CHECK: nn.softmax
// CHECK-NOT: nn.cast
// CHECK: return
func.func @entry$wide_ops() {
  %x = nn.read @x : !x
  %w = nn.read @w : !x
  %h = nn.matmul %x, %w : !x, !x to !x
  %softmax = nn.softmax %h : !x
  %exp = nn.exp %h : !x
  %normalized = nn.normalize %h epsilon 0.0 : !x
  %square = nn.mul %h, %h : !x
  %first = nn.add %softmax, %exp : !x
  %second = nn.add %normalized, %square : !x
  %y = nn.add %first, %second : !x
  nn.write @y, %y : !x
  return
}

// CHECK-LABEL: func @entry$attention
// CHECK: nn.attention {{.*}} : (tensor<1x4x1x4xbf16>,
// CHECK-SAME: -> (tensor<1x4x1x4xbf16>, tensor<1x1x2x4xf32>)
func.func @entry$attention() {
  %w = nn.read @w : !x
  %q = nn.reshape %w : !x to !q
  %out:2 = nn.attention %q, %q, %q {scale = 1.0} : (!q, !q, !q) -> (!q, tensor<1x1x2x4xf32>)
  %y = nn.reshape %out#0 : !q to !x
  nn.write @y, %y : !x
  return
}

// CHECK-LABEL: func @entry$both_pinned
// CHECK-NOT: nn.cast
// CHECK: return
func.func @entry$both_pinned() {
  %x = nn.read @x : !x
  %w = nn.read @w : !x
  %left = nn.pin %x : !x
  %sin = nn.sin %left : !x
  %right = nn.pin %w : !x
  %y = nn.matmul %sin, %right : !x, !x to !x
  nn.write @y, %y : !x
  return
}

// CHECK-LABEL: func @entry$one_pinned
// CHECK: nn.matmul {{.*}} : tensor<4x4xbf16>
func.func @entry$one_pinned() {
  %x = nn.read @x : !x
  %w = nn.read @w : !x
  %left = nn.pin %x : !x
  %y = nn.matmul %left, %w : !x, !x to !x
  nn.write @y, %y : !x
  return
}

// CHECK-LABEL: func @entry$unpinned
// CHECK: nn.matmul {{.*}} : tensor<4x4xbf16>
func.func @entry$unpinned() {
  %x = nn.read @x : !x
  %w = nn.read @w : !x
  %pinned = nn.pin %x : !x
  %left = nn.unpin %pinned : !x
  %right = nn.pin %w : !x
  %y = nn.matmul %left, %right : !x, !x to !x
  nn.write @y, %y : !x
  return
}

// Outside products, parameters and literals are rounded on request only.
// CHECK-LABEL: func @entry$stored
// CHECK-NOT: nn.cast
// STORED-LABEL: func @entry$stored
// STORED: %[[W:.+]] = nn.read @w
// STORED-NEXT: nn.cast %[[W]] : {{.*}} to tensor<4x4xbf16>
// STORED: %[[TABLE:.+]] = nn.literal
// STORED-NEXT: nn.cast %[[TABLE]] : {{.*}} to tensor<4x4xf16>
func.func @entry$stored() {
  %w = nn.read @w : !x
  %table = nn.literal dense<0.1> : !x
  %y = nn.add %w, %table : !x
  nn.write @y, %y : !x
  return
}
