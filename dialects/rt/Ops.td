// The rt dialect.
include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/IR/OpBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def RT_Dialect : Dialect {
  let name = "rt";
  let cppNamespace = "::trainc::rt";
  let summary = "A fixed schedule of kernel launches over buffers in one arena";
  let description = [{
    Buffers are dense and row-major. A planned module has the size of its arena in
    `rt.arena_bytes`, and each parameter and piece of state has its place in `rt.offset`.
  }];
}

def RT_Buffer : StaticShapeMemRefOf<[AnyType]>;

class RT_Op<string mnemonic, list<Trait> traits = []> : Op<RT_Dialect, mnemonic, traits>;

def RT_AllocOp : RT_Op<"alloc"> {
  let summary = "A temporary buffer, alive from its first launch to its last";
  let description = [{
    Nothing is allocated while the program runs: `offset` is the buffer's place in the arena, in
    bytes, once memory is planned.
  }];
  let arguments = (ins OptionalAttr<SI64Attr>:$offset);
  let results = (outs Res<RT_Buffer, "", [MemAlloc]>:$result);
  let assemblyFormat = "(`at` $offset^)? attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def RT_StateOp : RT_Op<"state", [Pure, DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "The buffer of a parameter or a piece of state";
  let arguments = (ins FlatSymbolRefAttr:$symbol);
  let results = (outs RT_Buffer:$result);
  let assemblyFormat = "$symbol attr-dict `:` type($result)";
}

def RT_ConstantOp : RT_Op<"constant", [Pure]> {
  let summary = "A read-only buffer in the binary";
  let arguments = (ins ElementsAttr:$value);
  let results = (outs RT_Buffer:$result);
  let assemblyFormat = "`(` $value `)` attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def RT_ViewOp : RT_Op<"view", [Pure]> {
  let summary = "A part of a buffer, `offset` bytes in, as another type";
  let arguments = (ins RT_Buffer:$source, SI64Attr:$offset);
  let results = (outs RT_Buffer:$result);
  let assemblyFormat = "$source `at` $offset attr-dict `:` type($source) `to` type($result)";
  let hasVerifier = 1;
}

def RT_LaunchOp : RT_Op<"launch", [AttrSizedOperandSegments,
                                   DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "Runs a kernel, with a buffer for each of its arguments and results";
  let description = [{
    Launches run in order. An output may be the same memory as an input that the kernel is done with
    by the time that it writes there.
  }];
  let arguments = (ins FlatSymbolRefAttr:$kernel, Arg<Variadic<RT_Buffer>, "", [MemRead]>:$inputs,
                       Arg<Variadic<RT_Buffer>, "", [MemWrite]>:$outputs);
  let assemblyFormat = [{
    $kernel `(` $inputs `)` `->` `(` $outputs `)` attr-dict `:`
    functional-type($inputs, $outputs)
  }];
}
