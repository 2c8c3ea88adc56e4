// The nn dialect: its types, enums and interfaces.
#ifndef TRAINC_DIALECTS_NN_BASE_TD
#define TRAINC_DIALECTS_NN_BASE_TD

include "mlir/IR/AttrTypeBase.td"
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

    Arithmetic on floats is in f32. The narrow floats are for storage and for the operands of
    products, so every rounding to one of them is an `nn.cast` that can be seen in the IR.
  }];
  let dependentDialects = ["::mlir::func::FuncDialect"];
  let useDefaultAttributePrinterParser = 1;
}

defvar NN_Floats = [F32, BF16, F16, F8E4M3FN, F8E5M2];
def NN_Tensor : StaticShapeTensorOf<NN_Floats # [I1, I32, I64]>;
def NN_AnyFloatTensor : StaticShapeTensorOf<NN_Floats>;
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
    I32EnumAttrCase<"Optimizer", 6, "optimizer">, I32EnumAttrCase<"Scale", 7, "scale">,
    I32EnumAttrCase<"Amax", 8, "amax">, I32EnumAttrCase<"WeightCopy", 9, "weight_copy">,
    I32EnumAttrCase<"Increment", 10, "increment">]>;

def NN_Factor : NN_Enum<"Factor", "what an operand of a product is to its linear layer", [
    I32EnumAttrCase<"Input", 0, "input">, I32EnumAttrCase<"Weight", 1, "weight">,
    I32EnumAttrCase<"OutputGrad", 2, "output_grad">]>;

def NN_LinearAttr : AttrDef<NN_Dialect, "Linear"> {
  let mnemonic = "linear";
  let summary = "Marks one of the three products of a linear layer";
  let description = [{
    `weight` names the parameter. The forward product has the layer's input and its weight, in
    either order; in each backward product the gradient of the output stands in for one of them.
  }];
  let parameters = (ins "::mlir::StringAttr":$weight, "Factor":$lhs, "Factor":$rhs);
  let assemblyFormat = "`<` custom<Name>($weight) `:` $lhs `,` $rhs `>`";
  let extraClassDeclaration = [{
    /// The factor that is no operand: `OutputGrad` in the forward product, and otherwise the one
    /// whose gradient the product is.
    Factor getAbsent() const;
    /// The layer's module path, or the weight's name where it is no layer's `weight`.
    ::llvm::StringRef getLayer() const;
  }];
}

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

// The precision classes. Under autocast a `Product` takes 16-bit operands, a `Wide` op gives f32, and
// any other op gives 16 bits where all its operands have them.
def NN_Product : NN_Trait<"Product">;
def NN_Wide : NN_Trait<"Wide">;

class NN_Op<string mnemonic, list<Trait> traits = []> : Op<NN_Dialect, mnemonic, traits>;

#endif
