// RUN: trainc-opt %s --nn-fuse-kernels=saves-traffic | FileCheck %s
// RUN: trainc-opt %s --nn-fuse-kernels | FileCheck %s --check-prefix=STORED

!x = tensor<64x64xbf16>
!wide = tensor<64x64xf32>

nn.state total "x" @x : !x
nn.state total "y" @y : !x

// Reading 16 bits again is cheaper than storing 32 for the kernel after the product.
// CHECK-COUNT-2: nn.tanh
// STORED: nn.tanh
// STORED-NOT: nn.tanh
func.func @entry$micro() {
  %x = nn.read @x : !x
  %wide = nn.cast %x : !x to !wide
  %active = nn.tanh %wide : !wide
  %narrow = nn.cast %active : !wide to !x
  %product = lib.gemm %narrow, %x : (!x, !x) -> !wide
  %gated = nn.mul %product, %active : !wide
  %y = nn.cast %gated : !wide to !x
  nn.write @y, %y : !x
  return
}
