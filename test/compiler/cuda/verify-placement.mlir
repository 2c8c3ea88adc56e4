// RUN: trainc-opt %s --split-input-file --cuda-verify-placement --verify-diagnostics

!t = tensor<8xf32>

// Offloaded state is for copies alone.
nn.state total "sum" @sum : !t {rt.host, rt.offset = 0}
func.func private @negate(%x: !t) -> !t attributes {nn.kernel} {
  %y = nn.neg %x : !t
  return %y : !t
}
func.func @entry$micro() {
  %sum = rt.state @sum : memref<8xf32>
  %y = rt.alloc at 0 : memref<8xf32>
  // expected-error @below {{has its operand 0 outside the device's memory}}
  rt.launch @negate(%sum) -> (%y) : (memref<8xf32>) -> memref<8xf32>
  return
}

// -----

!a = tensor<16x16xf8E4M3FN>
!one = tensor<1x1xf32>
!y = tensor<16x16xf32>

func.func private @product(%a: !a, %scale: !one) -> !y attributes {nn.kernel} {
  %b = nn.transpose %a [1, 0] : !a to !a
  %y = lib.gemm %a, %b scales(%scale tensor, %scale tensor) : (!a, !a, !one, !one) -> !y
  return %y : !y
}
func.func @entry$micro() {
  %a = rt.alloc at 0 : memref<16x16xf8E4M3FN>
  %scales = rt.alloc at 256 : memref<2xf32>
  %y = rt.alloc at 512 : memref<16x16xf32>
  %second = rt.view %scales at 4 : memref<2xf32> to memref<1x1xf32>
  // expected-error @below {{gives lib.gemm its operand 2 off a multiple of 16 bytes}}
  rt.launch @product(%a, %second) -> (%y)
      : (memref<16x16xf8E4M3FN>, memref<1x1xf32>) -> memref<16x16xf32>
  return
}

// -----

!a = tensor<16x16xf8E4M3FN>
!one = tensor<1x1xf32>
!y = tensor<16x16xf32>

func.func private @product(%a: !a, %scale: !one) -> !y attributes {nn.kernel} {
  %y = lib.gemm %a, %a scales(%scale tensor, %scale tensor) : (!a, !a, !one, !one) -> !y
  return %y : !y
}
func.func @entry$micro() {
  %a = rt.alloc at 0 : memref<16x16xf8E4M3FN>
  %scale = rt.alloc at 256 : memref<1x1xf32>
  %y = rt.alloc at 512 : memref<16x16xf32>
  // expected-error @below {{gives lib.gemm its operand 1 in a layout that it cannot read}}
  rt.launch @product(%a, %scale) -> (%y)
      : (memref<16x16xf8E4M3FN>, memref<1x1xf32>) -> memref<16x16xf32>
  return
}
