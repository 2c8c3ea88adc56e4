// RUN: trainc-opt %s --nn-narrow-state=bf16 \
// RUN:   | FileCheck %s --check-prefix=BF16 --implicit-check-not=stored_scale
// RUN: trainc-opt %s --nn-narrow-state=msamp=1 | FileCheck %s --check-prefixes=MSAMP,O1
// RUN: trainc-opt %s --nn-narrow-state=msamp=2 | FileCheck %s --check-prefixes=MSAMP,O2

!x = tensor<4xf32>

// BF16-COUNT-6: nn.{{parameter|state}} {{.*}} : tensor<4xbf16>
// BF16-NEXT: @x : tensor<4xf32>

// MSAMP: @w : tensor<4xf16> {{.*}} nn.scale = @stored_scale$w}
// MSAMP-NEXT: @gradient$w : tensor<4xf8E4M3FN> {nn.scale =
// O1-NEXT: @exp_avg$w : tensor<4xf32>
// O1-NEXT: @exp_avg_sq$w : tensor<4xf32>
// O2-NEXT: @exp_avg$w : tensor<4xf8E4M3FN> {nn.scale =
// O2-NEXT: @exp_avg_sq$w : tensor<4xf16> {nn.scale =
// MSAMP-NEXT: @other : tensor<4xf32>
// MSAMP-NEXT: @gradient$other : tensor<4xf32>
nn.parameter @w : !x = constant [1.0] {fp8.converted}
nn.state gradient "w" @gradient$w : !x
nn.state optimizer "w" @exp_avg$w : !x
nn.state optimizer "w" @exp_avg_sq$w : !x
nn.parameter @other : !x = constant [1.0]
nn.state gradient "other" @gradient$other : !x
nn.state input "x" @x : !x

// Initial values are rounded to the nearest.
// MSAMP-LABEL: func @entry$init
// MSAMP-NOT: nn.hash
// MSAMP: %[[SCALE:.+]] = fp8.scale %{{.+}} limit 6.550400e+04 floor 0.000000e+00 {power_of_two}
// MSAMP: nn.div %{{.+}}, %[[SCALE]]
// MSAMP-NOT: nn.hash
// MSAMP-DAG: nn.write @stored_scale$w
// MSAMP-DAG: nn.write @w, %{{.+}} : tensor<4xf16>
func.func @entry$init() {
  %w = nn.fill(0.1 : f32) : !x
  nn.write @w, %w : !x
  return
}

// A gradient that is replaced is rounded to the nearest, and a running sum by chance, with other
// draws for each micro-batch.
// BF16-LABEL: func @entry$micro
// BF16: %[[LATEST:.+]] = nn.sin
// BF16-NEXT: %[[NEAREST:.+]] = nn.cast %[[LATEST]]
// BF16: nn.write @gradient$other, %[[NEAREST]]
// BF16: %[[STORED:.+]] = nn.read @gradient$w : tensor<4xbf16>
// BF16-NEXT: %[[BEFORE:.+]] = nn.cast %[[STORED]]
// BF16-NEXT: %[[SUM:.+]] = nn.add %[[BEFORE]]
// BF16-DAG: nn.read @control$seed
// BF16-DAG: nn.read @control$step
// BF16-DAG: nn.read @control$round
// BF16: nn.floor_pow2 %[[SUM]]
// BF16: %[[STEPS:.+]] = nn.div %[[SUM]], %[[SPACING:[a-z0-9_]+]]
// BF16: %[[BELOW:.+]] = nn.floor %[[STEPS]]
// BF16: %[[FRACTION:.+]] = nn.sub %[[STEPS]], %[[BELOW]]
// BF16: %[[UP:.+]] = nn.compare lt %{{.+}}, %[[FRACTION]]
// BF16: %[[CHOSEN:.+]] = nn.select %[[UP]], %{{.+}}, %[[BELOW]]
// BF16: %[[ROUNDED:.+]] = nn.mul %[[CHOSEN]], %[[SPACING]]
// BF16: %[[NARROW:.+]] = nn.cast %[[ROUNDED]]
// BF16: nn.write @gradient$w, %[[NARROW]]
func.func @entry$micro() {
  %x = nn.read @x : !x
  %latest = nn.sin %x : !x
  nn.write @gradient$other, %latest : !x
  %before = nn.read @gradient$w : !x
  %sum = nn.add %before, %x : !x
  nn.write @gradient$w, %sum : !x
  return
}

// BF16-LABEL: func @entry$update
// BF16-NOT: nn.hash
// BF16: nn.write @w
// BF16: nn.hash
// BF16: nn.write @exp_avg_sq$w

// MSAMP-LABEL: func @entry$update
// MSAMP: %[[STORED:.+]] = nn.read @w
// MSAMP: %[[WIDE:.+]] = nn.cast %[[STORED]]
// MSAMP: nn.read @stored_scale$w
// MSAMP: %[[W:.+]] = nn.mul %[[WIDE]]
// MSAMP: nn.cos %[[W]]
// MSAMP: nn.hash
// MSAMP: nn.write @w

// A positive variance never rounds to zero, as Adam divides by it.
// O1-NOT: nn.hash
// O2: nn.floor_pow2 %[[VARIANCE:[a-z0-9_]+]]
// O2: %[[POSITIVE:.+]] = nn.compare gt %[[VARIANCE]]
// O2: %[[LEAST:.+]] = nn.fill(5.96046448E-8
// O2: %[[RAISED:.+]] = nn.max %[[ROUNDED:[a-z0-9_]+]], %[[LEAST]]
// O2: nn.select %[[POSITIVE]], %[[RAISED]], %[[ROUNDED]]
// MSAMP: nn.write @exp_avg_sq$w
func.func @entry$update() {
  %w = nn.read @w : !x
  %next = nn.cos %w : !x
  nn.write @w, %next : !x
  %old = nn.read @exp_avg_sq$w : !x
  %variance = nn.exp %old : !x
  nn.write @exp_avg_sq$w, %variance : !x
  return
}
