trainc_tablegen(trainc_dist_generated Ops.td
  Ops.h.inc "-gen-op-decls"
  Ops.cpp.inc "-gen-op-defs")
trainc_tablegen(trainc_dist_base_generated Base.td
  Dialect.h.inc "-gen-dialect-decls"
  Dialect.cpp.inc "-gen-dialect-defs"
  Enums.h.inc "-gen-enum-decls"
  Enums.cpp.inc "-gen-enum-defs"
  Attributes.h.inc "-gen-attrdef-decls -attrdefs-dialect=dist"
  Attributes.cpp.inc "-gen-attrdef-defs -attrdefs-dialect=dist"
  Types.h.inc "-gen-typedef-decls -typedefs-dialect=dist"
  Types.cpp.inc "-gen-typedef-defs -typedefs-dialect=dist")

trainc_mlir_library(trainc_dist
  SOURCES Ops.cpp
  LINKS trainc_nn
  DEPENDS trainc_dist_generated trainc_dist_base_generated)
