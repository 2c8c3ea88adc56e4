#include "runtime/options/table/Table.h"

namespace trainc::runtime {

using enum OptionType;

// clang-format off
void addShardingRows(Table &table) {
  table.withoutEffect("one process neither reduces gradients nor gathers weights", {
    Row("reduce_dtype", Choice).among(floatTypes), {"fp8_enable_fsdp_float8_all_gather", Bool},
  });
  table.withoutEffect("a rerun always gives the same bits", {{"full_determinism", Bool}});
  table.withoutEffect("training is one process on this machine", {
    {"ddp_find_unused_parameters", Bool},
    {"main_training_function", Text}, {"downcast_bf16", Bool}, {"tpu_name", Text},
    {"tpu_zone", Text}, {"tpu_use_cluster", Bool}, {"tpu_use_sudo", Bool}, {"tpu_vm", List},
    {"tpu_env", List}, {"command_file", Text}, {"commands", List},
  });
  table.unavailable("training in several processes", {
    Row("distributed_type", Choice, "NO")
        .among("NO MULTI_CPU MULTI_GPU FSDP DEEPSPEED MEGATRON_LM XLA MULTI_NPU MULTI_MLU "
               "MULTI_SDAA MULTI_MUSA MULTI_XPU MULTI_HPU MULTI_NEURON"),
    {"num_processes", Integer, "1"},
    {"num_machines", Integer, "1"},
    {"multi_gpu", Bool, "false"},
    {"parallelism_config_dp_replicate_size", Integer, "1"},
    {"parallelism_config_dp_shard_size", Integer, "1"},
    {"parallelism_config_tp_size", Integer, "1"}, {"parallelism_config_cp_size", Integer, "1"},
    {"parallelism_config_cp_backend", Text}, {"parallelism_config_cp_comm_strategy", Text},
    {"parallelism_config_sp_size", Integer, "1"}, {"parallelism_config_sp_backend", Text},
    {"parallelism_config_sp_seq_length", Integer},
    {"parallelism_config_sp_seq_length_is_variable", Bool},
    {"parallelism_config_sp_attn_implementation", Text},
  });
  table.unavailable("FSDP", {
    {"use_fsdp", Bool, "false"}, {"fsdp", List}, {"fsdp_version", Integer},
    {"fsdp_sharding_strategy", Text}, {"fsdp_reshard_after_forward", Text},
    {"fsdp_auto_wrap_policy", Text}, {"fsdp_transformer_layer_cls_to_wrap", List},
    {"fsdp_min_num_params", Integer},
    Row("fsdp_backward_prefetch", Text).alias("fsdp_backward_prefetch_policy"),
    {"fsdp_forward_prefetch", Bool, "false"}, {"fsdp_offload_params", Bool, "false"},
    {"fsdp_state_dict_type", Text}, {"fsdp_use_orig_params", Bool},
    {"fsdp_sync_module_states", Bool}, {"fsdp_cpu_ram_efficient_loading", Bool},
    {"fsdp_activation_checkpointing", Bool, "false"}, {"fsdp_ignored_modules", Text},
  });
  table.unavailable("DeepSpeed or Megatron-LM", {
    {"use_deepspeed", Bool, "false"}, {"deepspeed", Text}, {"deepspeed_config", Map},
    {"megatron_lm_config", Map},
  });
  table.unavailable("recompute", {{"gradient_checkpointing", Bool, "false"}, {"memory_limit", Text}});
}
// clang-format on

} // namespace trainc::runtime
