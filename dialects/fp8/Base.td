// The fp8 dialect.
#ifndef TRAINC_DIALECTS_FP8_BASE_TD
#define TRAINC_DIALECTS_FP8_BASE_TD

include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"

def FP8_Dialect : Dialect {
  let name = "fp8";
  let cppNamespace = "::trainc::fp8";
  let summary = "Scaled 8-bit matrices and their products";
  let description = [{
    A matrix is cut into equal blocks, each with an f32 scale. The scales form a matrix of their
    own, whose shape says how large a block is: `1x1` for one scale, `rows x 1` for one a row.
    Every op has a decomposition into the nn dialect, which is its definition.
  }];
  let dependentDialects = ["::trainc::nn::NNDialect"];
}

def FP8_Scaling : I32EnumAttr<"Scaling", "which elements of a product's operands share a scale", [
    I32EnumAttrCase<"Tensor", 0, "tensor">, I32EnumAttrCase<"Row", 1, "row">,
    I32EnumAttrCase<"Block", 2, "block">]> {
  let cppNamespace = "::trainc::fp8";
}

#endif
