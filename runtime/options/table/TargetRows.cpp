#include "runtime/options/table/Table.h"

namespace trainc::runtime {

using enum OptionType;

// clang-format off
void addTargetRows(Table &table) {
  table.group("Machine", {
    Row("target", Choice, "auto", "Where to train; auto is the CPU.")
        .among("auto cpu cuda").only("auto cpu").changesProgram(),
    Row("cpu_arch", Choice, "auto", "The instructions to use; auto is the quickest here.")
        .among("auto=native avx2=x86-64-v3 avx512=x86-64-v4 avx512_bf16").changesProgram(),
    Row("threads", Integer, "0", "0 is one for each CPU that affinity and the cgroup quota allow.")
        .atMost(4096).alias("num_cpu_threads_per_process"),
  });
  table.withoutEffect("training runs on this machine's CPU", {
    Row("use_cpu", Bool).alias("cpu"), {"gpu_ids", List},
  });
  table.withoutEffect("the CPU has no TF32 products", {{"tf32", Bool}});
  table.unavailable("CUDA", {{"cuda_arch", Text}});
}
// clang-format on

} // namespace trainc::runtime
