// The rt dialect.
include "dialects/dist/Base.td"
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
    `rt.arena_bytes`, and each parameter and piece of state has its place in `rt.offset`. One
    that is marked `rt.host` lies in host memory, whose size is `rt.host_bytes`.

    A collective or a copy starts when all before it has ended, but for others of these two, and
    runs beside what follows until its `rt.wait`. In between, nothing may change its inputs or touch
    its outputs.
  }];
  let useDefaultTypePrinterParser = 1;
}

def RT_EventType : TypeDef<RT_Dialect, "Event"> {
  let mnemonic = "event";
  let summary = "the end of a collective or a copy";
}

def RT_Buffer : StaticShapeMemRefOf<[AnyType]>;

class RT_Op<string mnemonic, list<Trait> traits = []> : Op<RT_Dialect, mnemonic, traits>;

def RT_AllocOp : RT_Op<"alloc"> {
  let summary = "A temporary buffer, alive from its first use until its last has ended";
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

def RT_CollectiveOp : RT_Op<"collective", [SameVariadicOperandSize]> {
  let summary = "Starts a collective, as `dist.start` defines them";
  let description = [{ The output of an all-reduce may be its input. }];
  let arguments = (ins Dist_Collective:$kind, StrArrayAttr:$axes,
                       Arg<Variadic<RT_Buffer>, "", [MemRead]>:$inputs,
                       Arg<Variadic<RT_Buffer>, "", [MemWrite]>:$outputs);
  let results = (outs RT_EventType:$event);
  let assemblyFormat = [{
    $kind `over` $axes ` ` `(` $inputs `)` `->` `(` $outputs `)` attr-dict `:`
    functional-type($inputs, $outputs)
  }];
  let hasVerifier = 1;
}

def RT_CopyOp : RT_Op<"copy", [SameTypeOperands]> {
  let summary = "Starts a copy to or from host memory";
  let arguments = (ins Arg<RT_Buffer, "", [MemRead]>:$source,
                       Arg<RT_Buffer, "", [MemWrite]>:$target);
  let results = (outs RT_EventType:$event);
  let assemblyFormat = "$source `to` $target attr-dict `:` type($source)";
  let hasVerifier = 1;
}

def RT_WaitOp : RT_Op<"wait"> {
  let summary = "Holds back all that follows until a collective or a copy has ended";
  let arguments = (ins RT_EventType:$event);
  let assemblyFormat = "$event attr-dict";
}

def RT_OpaqueOp : RT_Op<"opaque", [Pure, AllTypesMatch<["input", "result"]>]> {
  let summary = "Its input, which no rewrite may look through";
  let description = [{
    It keeps what is computed again from being merged with the first time. It is gone before fusion.
  }];
  let arguments = (ins AnyStaticShapeTensor:$input);
  let results = (outs AnyStaticShapeTensor:$result);
  let assemblyFormat = "$input attr-dict `:` type($result)";
}
