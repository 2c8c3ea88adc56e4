// All ops of the nn dialect.
include "dialects/nn/PointwiseOps.td"
include "dialects/nn/ProductOps.td"
include "dialects/nn/ReductionOps.td"
include "dialects/nn/ShapeOps.td"
include "dialects/nn/StateOps.td"
