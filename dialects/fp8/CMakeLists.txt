trainc_tablegen(trainc_fp8_generated Ops.td
  Ops.h.inc "-gen-op-decls"
  Ops.cpp.inc "-gen-op-defs")
trainc_tablegen(trainc_fp8_base_generated Base.td
  Dialect.h.inc "-gen-dialect-decls"
  Dialect.cpp.inc "-gen-dialect-defs"
  Enums.h.inc "-gen-enum-decls"
  Enums.cpp.inc "-gen-enum-defs")

trainc_mlir_library(trainc_fp8
  SOURCES Decompositions.cpp Ops.cpp
  LINKS trainc_nn
  DEPENDS trainc_fp8_generated trainc_fp8_base_generated)
