// RUN: trainc-opt %s --rt-assign-buffers | FileCheck %s

!t = tensor<4x4xf32>

nn.state input "x" @x : !t
nn.state total "s" @s : !t

// CHECK-LABEL: func @entry$straight_into_state
// CHECK: %[[S:.+]] = rt.state @s
// CHECK-NEXT: rt.launch @exp(%{{.+}}) -> (%[[S]])
// CHECK-NEXT: return
func.func @entry$straight_into_state() {
  %x = nn.read @x : !t
  %new = call @exp(%x) : (!t) -> !t
  nn.write @s, %new : !t
  return
}

// CHECK-LABEL: func @entry$state_in_place
// CHECK: %[[S:.+]] = rt.state @s
// CHECK: rt.launch @add(%[[S]], %{{.+}}) -> (%[[S]])
// CHECK-NEXT: return
func.func @entry$state_in_place() {
  %x = nn.read @x : !t
  %s = nn.read @s : !t
  %new = call @add(%s, %x) : (!t, !t) -> !t
  nn.write @s, %new : !t
  return
}

// A gradient that is summed in steps needs no buffer beside its state.
// CHECK-LABEL: func @entry$sum_continues_in_state
// CHECK-NOT: rt.alloc
// CHECK: %[[S:.+]] = rt.state @s
// CHECK: rt.launch @exp(%{{.+}}) -> (%[[S]])
// CHECK-NEXT: rt.launch @add(%[[S]], %{{.+}}) -> (%[[S]])
// CHECK-NEXT: return
func.func @entry$sum_continues_in_state() {
  %x = nn.read @x : !t
  %part = call @exp(%x) : (!t) -> !t
  %new = call @add(%part, %x) : (!t, !t) -> !t
  nn.write @s, %new : !t
  return
}

// CHECK-LABEL: func @entry$old_state_is_still_needed
// CHECK: %[[NEW:.+]] = rt.alloc
// CHECK: rt.launch @exp(%{{.+}}) -> (%[[NEW]])
// CHECK: %[[S:.+]] = rt.state @s
// CHECK: rt.launch @turn(%[[S]])
// CHECK-NEXT: rt.launch @copy$state{{.*}}(%[[NEW]]) -> (%[[S]])
func.func @entry$old_state_is_still_needed() {
  %x = nn.read @x : !t
  %s = nn.read @s : !t
  %new = call @exp(%x) : (!t) -> !t
  %late = call @turn(%s) : (!t) -> !t
  nn.write @s, %new : !t
  return
}

// The kernel would overwrite elements that it has yet to read.
// CHECK-LABEL: func @entry$state_is_read_elsewhere
// CHECK: %[[S:.+]] = rt.state @s
// CHECK-NEXT: %[[NEW:.+]] = rt.alloc
// CHECK-NEXT: rt.launch @turn(%[[S]]) -> (%[[NEW]])
// CHECK-NEXT: rt.launch @copy$state{{.*}}(%[[NEW]]) -> (%[[S]])
func.func @entry$state_is_read_elsewhere() {
  %s = nn.read @s : !t
  %new = call @turn(%s) : (!t) -> !t
  nn.write @s, %new : !t
  return
}

// CHECK-LABEL: func @entry$one_value_for_two_states
// CHECK: %[[S:.+]] = rt.state @s
// CHECK: rt.launch @exp(%{{.+}}) -> (%[[S]])
// CHECK: rt.launch @copy$state{{.*}}(%[[S]])
func.func @entry$one_value_for_two_states() {
  %x = nn.read @x : !t
  %new = call @exp(%x) : (!t) -> !t
  nn.write @s, %new : !t
  nn.write @x, %new : !t
  return
}

// Neither the old value of state nor the new one is scratch memory.
// CHECK-LABEL: func @entry$state_never_dies
// CHECK: %[[A:.+]] = rt.alloc
// CHECK-NEXT: rt.launch @exp(%{{.+}}) -> (%[[A]])
// CHECK: %[[B:.+]] = rt.alloc
// CHECK-NEXT: rt.launch @center(%{{.+}}) -> (%[[B]])
func.func @entry$state_never_dies() {
  %x = nn.read @x : !t
  %a = call @exp(%x) : (!t) -> !t
  %new = call @turn(%x) : (!t) -> !t
  nn.write @s, %new : !t
  %b = call @center(%new) : (!t) -> !t
  return
}

// CHECK-LABEL: func @entry$over_dying_operand
// CHECK: rt.launch @exp(%{{.+}}) -> (%[[A:[a-z0-9_]+]])
// CHECK-NEXT: rt.launch @add(%[[A]], %[[A]]) -> (%[[A]])
func.func @entry$over_dying_operand() {
  %x = nn.read @x : !t
  %a = call @exp(%x) : (!t) -> !t
  %b = call @add(%a, %a) : (!t, !t) -> !t
  return
}

// CHECK-LABEL: func @entry$operand_lives_on
// CHECK: rt.launch @exp(%{{.+}}) -> (%[[A:[a-z0-9_]+]])
// CHECK-NEXT: %[[B:.+]] = rt.alloc
// CHECK-NEXT: rt.launch @add({{.*}}) -> (%[[B]])
func.func @entry$operand_lives_on() {
  %x = nn.read @x : !t
  %a = call @exp(%x) : (!t) -> !t
  %b = call @add(%a, %a) : (!t, !t) -> !t
  %c = call @turn(%a) : (!t) -> !t
  return
}

// CHECK-LABEL: func @entry$operand_is_read_elsewhere
// CHECK: rt.launch @exp(%{{.+}}) -> (%[[A:[a-z0-9_]+]])
// CHECK-NEXT: %[[B:.+]] = rt.alloc
// CHECK-NEXT: rt.launch @turn({{.*}}) -> (%[[B]])
func.func @entry$operand_is_read_elsewhere() {
  %x = nn.read @x : !t
  %a = call @exp(%x) : (!t) -> !t
  %b = call @turn(%a) : (!t) -> !t
  return
}

// A row is reduced before it is written.
// CHECK-LABEL: func @entry$over_reduced_row
// CHECK: rt.launch @exp(%{{.+}}) -> (%[[A:[a-z0-9_]+]])
// CHECK-NEXT: rt.launch @center(%[[A]]) -> (%[[A]])
func.func @entry$over_reduced_row() {
  %x = nn.read @x : !t
  %a = call @exp(%x) : (!t) -> !t
  %b = call @center(%a) : (!t) -> !t
  return
}

// CHECK-LABEL: func @entry$over_residual
// CHECK: rt.launch @exp(%{{.+}}) -> (%[[A:[a-z0-9_]+]])
// CHECK-NEXT: rt.launch @product(%{{.+}}, %[[A]]) -> (%[[A]])
func.func @entry$over_residual() {
  %x = nn.read @x : !t
  %a = call @exp(%x) : (!t) -> !t
  %b = call @product(%x, %a) : (!t, !t) -> !t
  return
}

// CHECK-LABEL: func @entry$residual_is_a_factor_too
// CHECK: rt.launch @exp(%{{.+}}) -> (%[[A:[a-z0-9_]+]])
// CHECK-NEXT: %[[B:.+]] = rt.alloc
// CHECK-NEXT: rt.launch @product({{.*}}) -> (%[[B]])
func.func @entry$residual_is_a_factor_too() {
  %x = nn.read @x : !t
  %a = call @exp(%x) : (!t) -> !t
  %b = call @product(%a, %a) : (!t, !t) -> !t
  return
}

// CHECK-LABEL: func @entry$over_scatter_base
// CHECK: rt.launch @exp(%{{.+}}) -> (%[[A:[a-z0-9_]+]])
// CHECK-NEXT: rt.launch @scatter(%[[A]], %{{.+}}) -> (%[[A]])
func.func @entry$over_scatter_base() {
  %x = nn.read @x : !t
  %a = call @exp(%x) : (!t) -> !t
  %b = call @scatter(%a, %x) : (!t, !t) -> !t
  return
}

// CHECK-LABEL: func @entry$not_over_scatter_updates
// CHECK: rt.launch @exp(%{{.+}}) -> (%[[A:[a-z0-9_]+]])
// CHECK-NEXT: %[[B:.+]] = rt.alloc
// CHECK-NEXT: rt.launch @scatter({{.*}}) -> (%[[B]])
func.func @entry$not_over_scatter_updates() {
  %x = nn.read @x : !t
  %a = call @exp(%x) : (!t) -> !t
  %b = call @scatter(%x, %a) : (!t, !t) -> !t
  return
}

// CHECK-LABEL: func @entry$operand_is_claimed_once
// CHECK: rt.launch @exp(%{{.+}}) -> (%[[A:[a-z0-9_]+]])
// CHECK-NEXT: %[[B:.+]] = rt.alloc
// CHECK-NEXT: rt.launch @both(%[[A]]) -> (%[[A]], %[[B]])
func.func @entry$operand_is_claimed_once() {
  %x = nn.read @x : !t
  %a = call @exp(%x) : (!t) -> !t
  %b:2 = call @both(%a) : (!t) -> (!t, !t)
  return
}

// Two rows of four floats lie ahead of the slice, and a constant is never overwritten.
// CHECK-LABEL: func @entry$view_of_constant
// CHECK: %[[CONSTANT:.+]] = rt.constant
// CHECK-NEXT: %[[VIEW:.+]] = rt.view %[[CONSTANT]] at 32 : memref<6x4xf32> to memref<4x4xf32>
// CHECK-NEXT: %[[Y:.+]] = rt.alloc
// CHECK-NEXT: rt.launch @exp(%[[VIEW]]) -> (%[[Y]])
func.func @entry$view_of_constant() {
  %table = nn.literal dense<1.0> : tensor<6x4xf32>
  %rows = nn.slice %table axis 0 from 2 : tensor<6x4xf32> to !t
  %y = call @exp(%rows) : (!t) -> !t
  return
}

func.func private @exp(%a: !t) -> !t attributes {nn.kernel} {
  %y = nn.exp %a : !t
  return %y : !t
}

func.func private @add(%a: !t, %b: !t) -> !t attributes {nn.kernel} {
  %y = nn.add %a, %b : !t
  return %y : !t
}

func.func private @turn(%a: !t) -> !t attributes {nn.kernel} {
  %y = nn.transpose %a [1, 0] : !t to !t
  return %y : !t
}

func.func private @product(%a: !t, %b: !t) -> !t attributes {nn.kernel} {
  %square = nn.matmul %a, %a : !t, !t to !t
  %y = nn.add %square, %b : !t
  return %y : !t
}

func.func private @scatter(%a: !t, %b: !t) -> !t attributes {nn.kernel} {
  %i = nn.iota : tensor<4x4xi64>
  %y = nn.scatter_add %a[%i], %b axis 0 : !t, tensor<4x4xi64>, !t
  return %y : !t
}

func.func private @center(%a: !t) -> !t attributes {nn.kernel, nn.rows = 4} {
  %sums = nn.reduce sum %a [1] : !t to tensor<4xf32>
  %column = nn.reshape %sums : tensor<4xf32> to tensor<4x1xf32>
  %wide = nn.broadcast %column : tensor<4x1xf32> to !t
  %y = nn.sub %a, %wide : !t
  return %y : !t
}

func.func private @both(%a: !t) -> (!t, !t) attributes {nn.kernel} {
  %sin = nn.sin %a : !t
  %cos = nn.cos %a : !t
  return %sin, %cos : !t, !t
}
