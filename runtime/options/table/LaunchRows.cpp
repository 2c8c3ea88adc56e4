#include "runtime/options/table/Table.h"

namespace trainc::runtime {

using enum OptionType;

// clang-format off
void addLaunchRows(Table &table) {
  table.withoutEffect("training is one process on this machine", {
    Row("compute_environment", Choice).among("LOCAL_MACHINE AMAZON_SAGEMAKER").only("LOCAL_MACHINE"),
    {"debug", Bool},
    {"main_process_ip", Text}, {"main_process_port", Integer}, {"rdzv_backend", Text},
    {"rdzv_conf", Text}, {"same_network", Bool}, {"enable_cpu_affinity", Bool},
    {"ddp_timeout", Integer}, {"ddp_backend", Text},
  });
  table.unavailable("training in several processes", {
    {"machine_rank", Integer, "0"}, {"max_restarts", Integer, "0"}, {"mpirun_config", Map},
  });
}
// clang-format on

} // namespace trainc::runtime
