trainc_tablegen(trainc_rt_generated Ops.td
  Dialect.h.inc "-gen-dialect-decls -dialect=rt"
  Dialect.cpp.inc "-gen-dialect-defs -dialect=rt"
  Types.h.inc "-gen-typedef-decls -typedefs-dialect=rt"
  Types.cpp.inc "-gen-typedef-defs -typedefs-dialect=rt"
  Ops.h.inc "-gen-op-decls"
  Ops.cpp.inc "-gen-op-defs")

trainc_mlir_library(trainc_rt
  SOURCES Ops.cpp
  LINKS trainc_dist trainc_nn
  DEPENDS trainc_rt_generated)
