trainc_tablegen(trainc_nn_generated Ops.td
  Dialect.h.inc "-gen-dialect-decls"
  Dialect.cpp.inc "-gen-dialect-defs"
  Ops.h.inc "-gen-op-decls"
  Ops.cpp.inc "-gen-op-defs")
trainc_tablegen(trainc_nn_base_generated Base.td
  Attributes.h.inc "-gen-attrdef-decls"
  Attributes.cpp.inc "-gen-attrdef-defs"
  Enums.h.inc "-gen-enum-decls"
  Enums.cpp.inc "-gen-enum-defs"
  Interfaces.h.inc "-gen-op-interface-decls"
  Interfaces.cpp.inc "-gen-op-interface-defs")

trainc_mlir_library(trainc_nn
  SOURCES
    Activations.cpp
    Builder.cpp
    Dialect.cpp
    Folders.cpp
    GradientBuilder.cpp
    PointwiseGradients.cpp
    Products.cpp
    Reductions.cpp
    ShapeGradients.cpp
    Verifiers.cpp
  DEPENDS trainc_nn_generated trainc_nn_base_generated)
