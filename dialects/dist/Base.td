// The dist dialect: its attributes and types.
#ifndef TRAINC_DIALECTS_DIST_BASE_TD
#define TRAINC_DIALECTS_DIST_BASE_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"

def Dist_Dialect : Dialect {
  let name = "dist";
  let cppNamespace = "::trainc::dist";
  let summary = "A mesh of ranks, tensors that are cut among them, and their collectives";
  let description = [{
    Every rank runs the same program. These attributes say how it is spread:

    | Attribute | On | Meaning |
    |---|---|---|
    | `dist.mesh` | the module | the ranks, as named axes |
    | `dist.unit` | a parameter or state | it is sharded, and travels with the others of this number |
    | `dist.sharding` | a parameter or state | its type is that of one rank's shard |
  }];
  let dependentDialects = ["::trainc::nn::NNDialect"];
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
  let hasOperationAttrVerify = 1;
}

def Dist_AxisAttr : AttrDef<Dist_Dialect, "Axis"> {
  let mnemonic = "axis";
  let summary = "An axis of a mesh";
  let parameters = (ins StringRefParameter<>:$name, "int64_t":$size);
  let assemblyFormat = "`` $name `=` $size";
}

def Dist_MeshAttr : AttrDef<Dist_Dialect, "Mesh"> {
  let mnemonic = "mesh";
  let summary = "The ranks, laid out in row-major order along named axes";
  let description = [{ As in `#dist.mesh<"replica" = 2, "shard" = 4>`. }];
  let parameters = (ins ArrayRefParameter<"AxisAttr">:$axes);
  let assemblyFormat = "`<` $axes `>`";
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    /// 0 if there is no such axis.
    int64_t sizeOf(::llvm::StringRef axis) const;
    /// The ranks that differ only along `axes`; 0 unless those are the mesh's, in its order.
    int64_t sizeOf(::mlir::ArrayAttr axes) const;
  }];
}

def Dist_ShardingAttr : AttrDef<Dist_Dialect, "Sharding"> {
  let mnemonic = "sharding";
  let summary = "A tensor of the shape `whole`, cut along one axis of the mesh";
  let description = [{
    As in `#dist.sharding<"shard" of [7, 5]>`. Each rank holds a vector of one length, with the next
    run of the row-major elements. What lies past the end is zero.
  }];
  let parameters = (ins StringRefParameter<>:$axis, "::mlir::DenseI64ArrayAttr":$whole);
  let assemblyFormat = "`<` $axis `of` $whole `>`";
}

def Dist_FutureType : TypeDef<Dist_Dialect, "Future"> {
  let mnemonic = "future";
  let summary = "the results of a collective that has been started";
  let parameters = (ins ArrayRefParameter<"::mlir::Type">:$parts);
  let assemblyFormat = "`<` $parts `>`";
}

def Dist_Collective : I32EnumAttr<"Collective", "a kind of collective", [
    I32EnumAttrCase<"AllGather", 0, "all_gather">,
    I32EnumAttrCase<"ReduceScatter", 1, "reduce_scatter">,
    I32EnumAttrCase<"AllReduce", 2, "all_reduce">,
    I32EnumAttrCase<"AllReduceMax", 3, "all_reduce_max">,
    I32EnumAttrCase<"AllToAll", 4, "all_to_all">]> {
  let cppNamespace = "::trainc::dist";
}

#endif
