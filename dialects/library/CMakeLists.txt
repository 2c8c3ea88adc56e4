trainc_tablegen(trainc_library_generated Ops.td
  Dialect.h.inc "-gen-dialect-decls -dialect=lib"
  Dialect.cpp.inc "-gen-dialect-defs -dialect=lib"
  Ops.h.inc "-gen-op-decls"
  Ops.cpp.inc "-gen-op-defs")
trainc_tablegen(trainc_library_base_generated Base.td
  Enums.h.inc "-gen-enum-decls"
  Enums.cpp.inc "-gen-enum-defs")

trainc_mlir_library(trainc_library
  SOURCES Ops.cpp
  LINKS trainc_nn
  DEPENDS trainc_library_generated trainc_library_base_generated)
