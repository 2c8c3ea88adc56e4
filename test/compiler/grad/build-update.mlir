// RUN: trainc-opt %s --nn-build-update | FileCheck %s --check-prefixes=CHECK,ADAMW
// RUN: trainc-opt %s --nn-build-update=optimizer=sgd \
// RUN:   | FileCheck %s --check-prefixes=CHECK,SGD --implicit-check-not=exp_avg

nn.parameter @matrix : tensor<2x3xf32> = constant [1.0]
nn.parameter @vector : tensor<3xf32> = constant [1.0]
nn.parameter @untrained : tensor<2x3xf32> = constant [1.0]
nn.state gradient "matrix" @gradient$matrix : tensor<2x3xf32>
nn.state gradient "vector" @gradient$vector : tensor<3xf32>

// ADAMW-DAG: nn.state optimizer "matrix" @exp_avg$matrix : tensor<2x3xf32>
// ADAMW-DAG: nn.state optimizer "matrix" @exp_avg_sq$matrix : tensor<2x3xf32>
// CHECK-NOT: nn.state optimizer "untrained"
// CHECK-LABEL: func @entry$update()

// One norm covers all gradients, and is reported before clipping, which never enlarges them.
// CHECK: nn.read @gradient$matrix
// CHECK: nn.read @gradient$vector
// CHECK: nn.sqrt
// CHECK: nn.write @control$grad_norm, %[[NORM:[a-z0-9_]+]] :
// CHECK-DAG: %[[LIMIT:.+]] = nn.read @control$max_grad_norm
// CHECK-DAG: %[[PADDED:.+]] = nn.add %[[NORM]]
// CHECK-DAG: %[[ROOM:.+]] = nn.div %[[LIMIT]], %[[PADDED]]
// CHECK-DAG: %[[ONE:.+]] = nn.fill(1.000000e+00
// CHECK: nn.min %[[ROOM]], %[[ONE]]

// The matrix decays.
// CHECK: %[[MATRIX:.+]] = nn.read @matrix
// CHECK: nn.read @control$decay_factor
// CHECK: %[[DECAYED:.+]] = nn.mul %[[MATRIX]]
// SGD: nn.read @control$learning_rate
// ADAMW: nn.read @exp_avg$matrix
// ADAMW: %[[MEAN:.+]] = nn.add
// ADAMW: nn.read @exp_avg_sq$matrix
// ADAMW: %[[VARIANCE:.+]] = nn.add
// ADAMW: nn.sqrt %[[VARIANCE]]
// ADAMW: nn.div %[[MEAN]]
// CHECK: %[[NEW_MATRIX:.+]] = nn.sub %[[DECAYED]]
// CHECK: nn.write @matrix, %[[NEW_MATRIX]]
// ADAMW-DAG: nn.write @exp_avg$matrix, %[[MEAN]]
// ADAMW-DAG: nn.write @exp_avg_sq$matrix, %[[VARIANCE]]

// The vector does not, and a parameter without a gradient is left as it is.
// CHECK: %[[VECTOR:.+]] = nn.read @vector
// CHECK: %[[NEW_VECTOR:.+]] = nn.sub %[[VECTOR]]
// CHECK: nn.write @vector, %[[NEW_VECTOR]]
// CHECK-NOT: @untrained
