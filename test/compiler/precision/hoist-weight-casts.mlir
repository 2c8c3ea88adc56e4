// RUN: trainc-opt %s --split-input-file --nn-hoist-weight-casts | FileCheck %s

!x = tensor<4x4xf32>
!narrow = tensor<4x4xbf16>

// One copy serves both entries and both layouts. The data is cast where it was.
// CHECK-LABEL: module @shared_copy
// CHECK: nn.state weight_copy "w.0" @weight_copy$w.0 : tensor<4x4xbf16>
// CHECK-NOT: nn.state weight_copy
// CHECK: func @entry$micro
// CHECK-NOT: nn.read @w :
// CHECK: %[[COPY:.+]] = nn.read @weight_copy$w.0
// CHECK: %[[TURNED:.+]] = nn.transpose %[[COPY]]
// CHECK: %[[X:.+]] = nn.cast
// CHECK: nn.matmul %[[X]], %[[TURNED]]
// CHECK: func @entry$eval
// CHECK-NEXT: nn.read @weight_copy$w.0
// CHECK: func @entry$refresh
// CHECK-NEXT: %[[W:.+]] = nn.read @w
// CHECK-NEXT: %[[CAST:.+]] = nn.cast %[[W]]
// CHECK-NEXT: nn.write @weight_copy$w.0, %[[CAST]]
// CHECK-NEXT: return
module @shared_copy {
  nn.parameter @w : !x = constant [1.0]
  nn.state total "y" @y : !x
  func.func @entry$micro() {
    %w = nn.read @w : !x
    %narrow = nn.cast %w : !x to !narrow
    %turned = nn.transpose %narrow [1, 0] : !narrow to !narrow
    %data = nn.read @y : !x
    %x = nn.cast %data : !x to !narrow
    %y = nn.matmul %x, %turned : !narrow, !narrow to !x
    nn.write @y, %y : !x
    return
  }
  func.func @entry$eval() {
    %w = nn.read @w : !x
    %narrow = nn.cast %w : !x to !narrow
    %y = nn.cast %narrow : !narrow to !x
    nn.write @y, %y : !x
    return
  }
}

// -----

!x = tensor<4x4xf32>
!narrow = tensor<4x4xbf16>

// CHECK-LABEL: module @amax
// CHECK: func @entry$micro
// CHECK-NEXT: %[[AMAX:.+]] = nn.read @weight_copy$w.0 : tensor<f32>
// CHECK-NEXT: nn.write @y, %[[AMAX]]
// CHECK: func @entry$refresh
// CHECK: nn.reduce max
module @amax {
  nn.parameter @w : !x = constant [1.0]
  nn.state total "y" @y : tensor<f32>
  func.func @entry$micro() {
    %w = nn.read @w : !x
    %narrow = nn.cast %w : !x to !narrow
    %wide = nn.cast %narrow : !narrow to !x
    %y = nn.reduce max %wide [0, 1] : !x to tensor<f32>
    nn.write @y, %y : tensor<f32>
    return
  }
}

// -----

!x = tensor<4x4xf32>
!narrow = tensor<4x4xbf16>

// CHECK-LABEL: module @fixed_scale
// CHECK: func @entry$refresh
// CHECK: nn.read @s
// CHECK: nn.write @weight_copy$w.0
module @fixed_scale {
  nn.parameter @w : !x = constant [1.0]
  nn.state scale "s" @s : !x
  nn.state total "y" @y : !narrow
  func.func @entry$micro() {
    %w = nn.read @w : !x
    %s = nn.read @s : !x
    %scaled = nn.mul %w, %s : !x
    %y = nn.cast %scaled : !x to !narrow
    nn.write @y, %y : !narrow
    return
  }
}

// -----

!x = tensor<4x4xf32>
!narrow = tensor<4x4xbf16>

// This scale changes within a step.
// CHECK-LABEL: module @changing_scale
// CHECK-NOT: weight_copy
module @changing_scale {
  nn.parameter @w : !x = constant [1.0]
  nn.state scale "s" @s : !x
  nn.state total "y" @y : !narrow
  func.func @entry$micro() {
    %w = nn.read @w : !x
    %s = nn.read @s : !x
    %scaled = nn.mul %w, %s : !x
    %y = nn.cast %scaled : !x to !narrow
    nn.write @y, %y : !narrow
    nn.write @s, %scaled : !x
    return
  }
}

// -----

!x = tensor<4x4xf32>
!narrow = tensor<4x4xbf16>

// CHECK-LABEL: module @depends_on_data
// CHECK-NOT: weight_copy
module @depends_on_data {
  nn.parameter @w : !x = constant [1.0]
  nn.state input "s" @s : !x
  nn.state total "y" @y : !narrow
  func.func @entry$micro() {
    %w = nn.read @w : !x
    %s = nn.read @s : !x
    %scaled = nn.mul %w, %s : !x
    %y = nn.cast %scaled : !x to !narrow
    nn.write @y, %y : !narrow
    return
  }
}

// -----

!x = tensor<4x4xf32>
!narrow = tensor<4x4xbf16>

// CHECK-LABEL: module @never_narrow
// CHECK-NOT: weight_copy
module @never_narrow {
  nn.parameter @w : !x = constant [1.0]
  nn.state total "y" @y : !x
  func.func @entry$micro() {
    %w = nn.read @w : !x
    %y = nn.exp %w : !x
    nn.write @y, %y : !x
    return
  }
}

// -----

!x = tensor<4x4xf32>
!narrow = tensor<4x4xbf16>

// A copy would be the same bytes.
// CHECK-LABEL: module @stored_narrow
// CHECK-NOT: weight_copy
module @stored_narrow {
  nn.parameter @w : !narrow = constant [1.0]
  nn.state total "y" @y : !narrow
  func.func @entry$micro() {
    %w = nn.read @w : !narrow
    %turned = nn.transpose %w [1, 0] : !narrow to !narrow
    nn.write @y, %turned : !narrow
    return
  }
}

// -----

!x = tensor<4x4xf32>
!narrow = tensor<4x4xbf16>

// Training would pay for this copy in every step, and never read it.
// CHECK-LABEL: module @evaluation_alone
// CHECK-NOT: weight_copy
// CHECK: func @entry$refresh
// CHECK-NEXT: return
module @evaluation_alone {
  nn.parameter @w : !x = constant [1.0]
  nn.state total "y" @y : !narrow
  func.func @entry$eval() {
    %w = nn.read @w : !x
    %y = nn.cast %w : !x to !narrow
    nn.write @y, %y : !narrow
    return
  }
}
