// RUN: trainc-opt %s --dist-assign-units="replicas=2 shards=3" | FileCheck %s --check-prefix=BLOCKS
// BLOCKS: dist.mesh = #dist.mesh<"replica" = 2, "shard" = 3>
// BLOCKS-NEXT: @table.weight {{.*}}dist.unit = 0
// BLOCKS-NEXT: @layers.0.norm.weight {{.*}}dist.unit = 1
// BLOCKS-NEXT: @layers.0.mlp.weight {{.*}}dist.unit = 1
// BLOCKS-NEXT: @layers.1.norm.weight {{.*}}dist.unit = 2
// BLOCKS-NEXT: @layers.1.mlp.weight {{.*}}dist.unit = 2
// BLOCKS-NEXT: @layers.1.mean {{.*}} {buffer, frozen}
// BLOCKS-NEXT: @gradient {{.*}}dist.unit = 2

// RUN: trainc-opt %s --dist-assign-units="shards=3 policy=classes classes=Mlp" \
// RUN:   | FileCheck %s --check-prefix=MLP
// RUN: trainc-opt %s --dist-assign-units="shards=3 policy=size least-parameters=50" \
// RUN:   | FileCheck %s --check-prefix=MLP
// MLP: @table.weight {{.*}}dist.unit = 0
// MLP: @layers.0.mlp.weight {{.*}}dist.unit = [[FIRST:[1-9]]]
// MLP-NOT: dist.unit = [[FIRST]]

// RUN: trainc-opt %s --dist-assign-units="shards=3 policy=none ignored=layers.\d.norm" \
// RUN:   | FileCheck %s --check-prefix=IGNORED
// IGNORED: @layers.0.norm.weight {{.*}}]{{$}}
// IGNORED-NEXT: @layers.0.mlp.weight {{.*}}dist.unit = 0

// RUN: not trainc-opt %s --dist-assign-units="shards=3 policy=classes classes=Bert" 2>&1 \
// RUN:   | FileCheck %s --check-prefix=CLASS
// CLASS: 'Bert' is the class of no module of the model, which has Block, Mlp
// RUN: not trainc-opt %s --dist-assign-units="shards=3 ignored=norm" 2>&1 \
// RUN:   | FileCheck %s --check-prefix=UNMATCHED
// UNMATCHED: --fsdp_ignored_modules 'norm' matches the whole path of no module
// RUN: not trainc-opt %s --dist-assign-units="shards=3 ignored=*norm" 2>&1 \
// RUN:   | FileCheck %s --check-prefix=MALFORMED
// MALFORMED: is no regular expression

module attributes {nn.modules = {layers.0 = "Block", layers.0.mlp = "Mlp",
                                 layers.1 = "Block", layers.1.mlp = "Mlp"}} {
  nn.parameter @table.weight : tensor<5x8xf32> = constant [0.0]
  nn.parameter @layers.0.norm.weight : tensor<8xf32> = constant [0.0]
  nn.parameter @layers.0.mlp.weight : tensor<8x8xf32> = constant [0.0]
  nn.parameter @layers.1.norm.weight : tensor<8xf32> = constant [0.0]
  nn.parameter @layers.1.mlp.weight : tensor<8x8xf32> = constant [0.0]
  nn.parameter @layers.1.mean : tensor<8xf32> = constant [0.0] {buffer, frozen}
  nn.state gradient "layers.1.mlp.weight" @gradient : tensor<8x8xf32>
}
