trainc_tablegen(trainc_rt_generated Ops.td
  Dialect.h.inc "-gen-dialect-decls"
  Dialect.cpp.inc "-gen-dialect-defs"
  Ops.h.inc "-gen-op-decls"
  Ops.cpp.inc "-gen-op-defs")

trainc_mlir_library(trainc_rt SOURCES Ops.cpp LINKS trainc_nn DEPENDS trainc_rt_generated)
