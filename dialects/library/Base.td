// The lib dialect.
#ifndef TRAINC_DIALECTS_LIBRARY_BASE_TD
#define TRAINC_DIALECTS_LIBRARY_BASE_TD

include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"

def Lib_Dialect : Dialect {
  let name = "lib";
  let cppNamespace = "::trainc::lib";
  let summary = "Calls of a GPU's libraries";
  let description = [{
    Each op is one call, and is a kernel of its own. It reads its operands from memory, through
    views that amount to strides, and writes dense results.
  }];
}

def Lib_Scaling : I32EnumAttr<"Scaling", "the layout of the scales of `outer` rows of `k` elements", [
    I32EnumAttrCase<"None", 0, "none">, I32EnumAttrCase<"Tensor", 1, "tensor">,
    I32EnumAttrCase<"Row", 2, "row">, I32EnumAttrCase<"Block1x128", 3, "block1x128">,
    I32EnumAttrCase<"Block128x128", 4, "block128x128">]> {
  let cppNamespace = "::trainc::lib";
}

#endif
