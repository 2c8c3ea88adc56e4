// The nn dialect: its types, enums and interfaces.
#ifndef TRAINC_DIALECTS_NN_BASE_TD
#define TRAINC_DIALECTS_NN_BASE_TD

include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def NN_Dialect : Dialect {
  let name = "nn";
  let cppNamespace = "::trainc::nn";
  let summary = "Neural network operations on tensors of static shape";
  let description = [{
    A small core of ops, which the front ends map PyTorch's names onto. Tensors are values in
    row-major order, with at least one element. Nothing is implicit: operands of an elementwise op
    have one shape, and `nn.broadcast` and `nn.cast` are written out. Sizes are held by types
    alone, never by attributes, so that a pass can resize an axis by setting types.
  }];
  let dependentDialects = ["::mlir::func::FuncDialect"];
}

def NN_Tensor : StaticShapeTensorOf<[F32, I1, I32, I64]>;
def NN_FloatTensor : StaticShapeTensorOf<[F32]>;
def NN_NumberTensor : StaticShapeTensorOf<[F32, I32, I64]>;
def NN_IndexTensor : StaticShapeTensorOf<[I32, I64]>;
def NN_BitsTensor : StaticShapeTensorOf<[I1, I32, I64]>;
def NN_BoolTensor : StaticShapeTensorOf<[I1]>;
def NN_I64Tensor : StaticShapeTensorOf<[I64]>;

class NN_Enum<string name, string summary, list<I32EnumAttrCase> cases>
    : I32EnumAttr<name, summary, cases> {
  let cppNamespace = "::trainc::nn";
}

def NN_Predicate : NN_Enum<"Predicate", "a comparison", [
    I32EnumAttrCase<"Eq", 0, "eq">, I32EnumAttrCase<"Ne", 1, "ne">,
    I32EnumAttrCase<"Lt", 2, "lt">, I32EnumAttrCase<"Le", 3, "le">,
    I32EnumAttrCase<"Gt", 4, "gt">, I32EnumAttrCase<"Ge", 5, "ge">]>;

def NN_Reduction : NN_Enum<"Reduction", "how a reduction combines elements", [
    I32EnumAttrCase<"Sum", 0, "sum">, I32EnumAttrCase<"Max", 1, "max">,
    I32EnumAttrCase<"Min", 2, "min">, I32EnumAttrCase<"Prod", 3, "prod">]>;

def NN_Distribution : NN_Enum<"Distribution", "a distribution of initial or random values", [
    I32EnumAttrCase<"Constant", 0, "constant">, I32EnumAttrCase<"Uniform", 1, "uniform">,
    I32EnumAttrCase<"Normal", 2, "normal">]>;

def NN_Role : NN_Enum<"Role", "what a piece of state is for", [
    I32EnumAttrCase<"Input", 0, "input">, I32EnumAttrCase<"EvalInput", 1, "eval_input">,
    I32EnumAttrCase<"Control", 2, "control">, I32EnumAttrCase<"Total", 3, "total">,
    I32EnumAttrCase<"IndexCheck", 4, "index_check">, I32EnumAttrCase<"Gradient", 5, "gradient">,
    I32EnumAttrCase<"Optimizer", 6, "optimizer">]>;

def NN_DifferentiableOpInterface : OpInterface<"DifferentiableOpInterface"> {
  let cppNamespace = "::trainc::nn";
  let description = [{
    An op with a rule for its reverse-mode gradient. A gradient that reaches a float result of an
    op without this interface is an error.
  }];
  let methods = [
    InterfaceMethod<[{
        Reads the gradient of the first result from `grad`, and adds to those of the operands.
        The rule uses forward values directly.
      }], "void", "buildGradient", (ins "::trainc::nn::GradientBuilder &":$grad)>
  ];
}

def NN_DecomposableOpInterface : OpInterface<"DecomposableOpInterface"> {
  let cppNamespace = "::trainc::nn";
  let description = [{ An op that is defined by a composition of simpler ones. }];
  let methods = [
    InterfaceMethod<"Builds the first result from simpler ops.",
        "::mlir::Value", "decompose", (ins "::trainc::nn::TensorBuilder &":$b)>
  ];
}

def NN_Differentiable : DeclareOpInterfaceMethods<NN_DifferentiableOpInterface>;
def NN_Decomposable : DeclareOpInterfaceMethods<NN_DecomposableOpInterface>;

class NN_Trait<string name> : NativeOpTrait<name> {
  let cppNamespace = "::trainc::nn";
}
// Each element of the result depends on the operands' elements at its own position alone.
def NN_Pointwise : NN_Trait<"Pointwise">;
// Selects or rearranges the elements of its one operand, and computes nothing.
def NN_View : NN_Trait<"View">;
// Works along the last axis of its first operand, and on each row alone.
def NN_RowWise : NN_Trait<"RowWise">;

class NN_Op<string mnemonic, list<Trait> traits = []> : Op<NN_Dialect, mnemonic, traits>;

#endif
