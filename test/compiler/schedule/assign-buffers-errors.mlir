// RUN: trainc-opt %s --split-input-file --rt-assign-buffers --verify-diagnostics

func.func @entry$micro() {
  %x = nn.literal dense<1.0> : tensor<2xf32>
  // expected-error @below {{is outside every kernel}}
  %y = nn.exp %x : tensor<2xf32>
  return
}

// -----

nn.state total "a" @a : tensor<2xf32>
nn.state total "b" @b : tensor<2xf32>
func.func @entry$micro() {
  %a = nn.read @a : tensor<2xf32>
  %b = nn.read @b : tensor<2xf32>
  nn.write @a, %b : tensor<2xf32>
  // expected-error @below {{uses @a after it is written}}
  nn.write @b, %a : tensor<2xf32>
  return
}

// -----

nn.state total "a" @a : tensor<2xf32>
func.func @entry$micro() {
  %x = nn.literal dense<1.0> : tensor<2xf32>
  nn.write @a, %x : tensor<2xf32>
  // expected-error @below {{writes @a a second time}}
  nn.write @a, %x : tensor<2xf32>
  return
}
