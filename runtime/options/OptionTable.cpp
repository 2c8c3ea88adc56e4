#include "runtime/options/OptionTable.h"

#include "runtime/support/Text.h"

#include <algorithm>
#include <stdexcept>

namespace trainc::runtime {
namespace {

using enum OptionType;
using std::string_view;

/// An option under construction.
struct Row : Option {
  Row(string_view rowName, OptionType rowType, string_view rowFallback = {},
      string_view rowHelp = {}) {
    name = rowName;
    type = rowType;
    fallback = rowFallback;
    help = rowHelp;
  }

  Row &alias(string_view names) { return set(aliases, names); }
  Row &among(string_view words) { return set(choices, words); }
  Row &only(string_view words) { return set(supported, words); }
  Row &insteadOf(string_view other) { return set(rival, other); }
  Row &changesProgram() { return set(effect, OptionEffect::Program); }
  Row &atLeast(double bound) { return set(least, bound); }
  Row &atMost(double bound) { return set(most, bound); }
  Row &below(double bound) { return atMost(bound).set(excludesMost, true); }
  Row &anySign() { return atLeast(-INFINITY); }

private:
  template <typename T>
  Row &set(T &field, T value) {
    field = value;
    return *this;
  }
};

class Table {
public:
  Table() {
    addProgram();
    addData();
    addOptimizer();
    addPrecision();
    addOutput();
    addIneffective();
    addUnavailable();
  }

  std::vector<Option> options;

private:
  using Rows = std::initializer_list<Row>;

  void group(string_view title, Rows rows) {
    for (const Option &row : rows)
      options.emplace_back(row).group = title;
  }

  void withoutEffect(string_view reason, Rows rows) {
    for (const Option &row : rows) {
      Option &option = options.emplace_back(row);
      option.effect = OptionEffect::None;
      option.help = reason;
    }
  }

  /// A row's default is the one value that is accepted, unless it lists others.
  void unavailable(string_view feature, Rows rows) {
    for (const Option &row : rows) {
      Option &option = options.emplace_back(row);
      option.effect = OptionEffect::Unavailable;
      option.help = feature;
      if (option.supported.empty())
        option.supported = option.fallback;
    }
  }

  void addProgram();
  void addData();
  void addOptimizer();
  void addPrecision();
  void addOutput();
  void addIneffective();
  void addUnavailable();
};

/// Keeps the products of these sizes far from overflow.
constexpr double largestBatch = 1 << 30;

constexpr string_view floatTypes = "fp32=f32=float32=torch.float32 bf16=bfloat16=torch.bfloat16 "
                                   "fp16=f16=float16=half=torch.float16";

constexpr string_view wideRangeFloatTypes = floatTypes.substr(0, floatTypes.find(" fp16="));

// clang-format off
void Table::addProgram() {
  group("Model and machine", {
    Row("config_file", Text, "", "A YAML or JSON file of options. A flag beats the file."),
    Row("defines", Map, "", "Overrides top-level constants of the model. Short form: -D name=value.")
        .changesProgram(),
    Row("init_from", Text, "", "Starting weights: a safetensors file of any float type."),
    Row("freeze", List, "", "Globs of the parameters to leave untrained.").changesProgram(),
    Row("seed", Integer, "42", "Seeds the initial weights, dropout and the data order."),
    Row("target", Choice, "auto", "Where to train; auto is the CPU.")
        .among("auto cpu cuda").only("auto cpu").changesProgram(),
    Row("cpu_arch", Choice, "auto", "The instructions to use; auto is the quickest here.")
        .among("auto=native avx2=x86-64-v3 avx512=x86-64-v4 avx512_bf16").changesProgram(),
    Row("threads", Integer, "0", "0 is one for each CPU that affinity and the cgroup quota allow.")
        .atMost(4096).alias("num_cpu_threads_per_process"),
  });
}

void Table::addData() {
  group("Data", {
    Row("train_file", Text, "", "The examples: .safetensors, .bin or .npy tokens, or text."),
    Row("validation_file", Text, "", "Examples to evaluate on, after the last step at least."),
    Row("max_length", Integer, "", "Tokens in a window; must equal the length of the model's inputs.")
        .atLeast(1).alias("max_seq_length block_size"),
    Row("per_device_train_batch_size", Integer, "8", "Examples in a micro-batch.")
        .atLeast(1).atMost(largestBatch).changesProgram(),
    Row("per_device_eval_batch_size", Integer, "8", "Examples in an evaluation batch.")
        .atLeast(1).atMost(largestBatch).changesProgram(),
    Row("gradient_accumulation_steps", Integer, "1", "Micro-batches in a step.")
        .atLeast(1).atMost(largestBatch).changesProgram(),
    Row("average_tokens_across_devices", Bool, "true",
        "false allows the mean of micro-batch losses for a loss that cannot be cut by examples.")
        .changesProgram(),
    Row("shuffle", Bool, "true", "Shuffles the examples anew in each epoch.")
        .insteadOf("train_sampling_strategy"),
    Row("train_sampling_strategy", Choice, "random", "The Trainer's way to say --shuffle.")
        .among("random sequential group_by_length batch_rebalance").only("random sequential")
        .insteadOf("shuffle"),
    Row("data_seed", Integer, "", "Seeds the data order in place of --seed."),
    Row("dataloader_drop_last", Bool, "false", "Drops the short last micro-batch of each epoch."),
  });
}

void Table::addOptimizer() {
  group("Optimizer and schedule", {
    Row("num_train_epochs", Number, "3", "Passes over the data; may be fractional.").atMost(1e9),
    Row("max_steps", Integer, "-1", "If positive, the number of steps, whatever the epochs.")
        .atLeast(-1).atMost(1e15),
    Row("optim", Choice, "adamw_torch", "The optimizer.")
        .among("adamw_torch=adamw_torch_fused=adamw sgd").changesProgram(),
    Row("learning_rate", Number, "5e-5", "The peak learning rate."),
    Row("lr_scheduler_type", Choice, "linear", "The learning rate's schedule.")
        .among("linear cosine cosine_with_restarts cosine_with_min_lr cosine_warmup_with_min_lr "
               "polynomial constant constant_with_warmup inverse_sqrt warmup_stable_decay "
               "reduce_lr_on_plateau greedy")
        .only("linear cosine cosine_with_restarts cosine_with_min_lr cosine_warmup_with_min_lr "
              "polynomial constant constant_with_warmup inverse_sqrt warmup_stable_decay"),
    Row("lr_scheduler_kwargs", Map, "", "The schedule's settings, as JSON or name=value words."),
    Row("warmup_steps", Number, "0", "Steps of warm-up; below 1, a share of all steps.")
        .atMost(1e15).insteadOf("warmup_ratio"),
    Row("warmup_ratio", Number, "0", "Warm-up as a share of all steps.")
        .atMost(1).insteadOf("warmup_steps"),
    Row("weight_decay", Number, "0", "Decay of the parameters that have two or more dimensions."),
    Row("adam_beta1", Number, "0.9", "Decay of AdamW's mean.").below(1),
    Row("adam_beta2", Number, "0.999", "Decay of AdamW's variance.").below(1),
    Row("adam_epsilon", Number, "1e-8", "Added to AdamW's denominator."),
    Row("max_grad_norm", Number, "1", "Clips the gradient's norm; 0 or less does not.").anySign(),
  });
}

void Table::addPrecision() {
  group(precisionGroup, {
    Row("mixed_precision", Choice, "no", "The format of the products' operands; fp8 is bf16 with FP8 linear layers.")
        .among("no bf16 fp16 fp8").changesProgram(),
    Row("bf16", Bool, "false", "true is --mixed_precision bf16, unless that is fp8; false defers to it.")
        .changesProgram(),
    Row("fp16", Bool, "false", "true is --mixed_precision fp16; false defers to it.").changesProgram(),
    Row("fp16_initial_scale", Number, "65536", "The first loss scale under fp16.")
        .atLeast(1e-30).atMost(1e38),
    Row("master_dtype", Choice, "fp32", "The format of weights, gradient sums and optimizer state.")
        .among(wideRangeFloatTypes).changesProgram(),
    Row("param_dtype", Choice, "", "Rounds every parameter before use, and not only in products.")
        .among(floatTypes).changesProgram(),
    Row("buffer_dtype", Choice, "fp32", "Rounds the tensors that the model lists as numbers.")
        .among(floatTypes).changesProgram(),
    Row("fp8_backend", Choice, "", "Whose FP8 recipes to follow. Default: the recipe's, else AO.")
        .among("AO TE MSAMP=MS-AMP").changesProgram(),
    Row("fp8_recipe", Choice, "", "How FP8 scales are found. Default: tensorwise for AO, else delayed.")
        .among("tensorwise rowwise rowwise_with_gw_hp delayed blockwise").changesProgram(),
    Row("fp8_exclude", List, "auto",
        "The linear layers that stay in bf16: globs, auto (the first and the last), or none.")
        .changesProgram(),
    Row("fp8_format", Choice, "",
        "TE: HYBRID has E5M2 gradients; all E5M2 is refused. Default: HYBRID for delayed, E4M3 for blockwise.")
        .among("HYBRID E4M3 E5M2").changesProgram(),
    Row("fp8_amax_history_len", Integer, "1024", "TE, delayed: the steps that the algorithm max looks back.")
        .atLeast(1).atMost(1 << 20).alias("fp8_amax_history_length").changesProgram(),
    Row("fp8_amax_compute_algo", Choice, "most_recent", "TE, delayed: which past maximum sets the scale.")
        .among("max most_recent").alias("fp8_amax_compute_algorithm").changesProgram(),
    Row("fp8_margin", Integer, "0", "TE, delayed: headroom, in powers of two.")
        .atMost(64).changesProgram(),
    Row("fp8_interval", Integer, "1", "TE, delayed: steps between updates of the scales.")
        .atLeast(1).atMost(1 << 20).changesProgram(),
    Row("fp8_override_linear_precision", List, "false,false,false",
        "TE: whether the forward, input-gradient and weight-gradient products stay in bf16.")
        .changesProgram(),
    Row("fp8_use_autocast_during_eval", Bool, "false", "TE: evaluates in FP8 too, as AO and MSAMP always do.")
        .changesProgram(),
    Row("fp8_use_mxfp8_block_scaling", Bool, "false", "TE: MXFP8 is not available, so true is refused.")
        .changesProgram(),
    Row("fp8_opt_level", Choice, "O2", "MSAMP: O1 stores weights and gradients narrow, and O2 also AdamW's moments.")
        .among("O1 O2").alias("fp8_optimization_level").changesProgram(),
  });
}

void Table::addOutput() {
  group("Evaluation and output", {
    Row("output_dir", Text, "trainer_output", "Gets model.safetensors and metrics.jsonl."),
    Row("eval_strategy", Choice, "no", "When to evaluate, beside after the last step.")
        .among("no steps epoch").alias("evaluation_strategy"),
    Row("eval_steps", Number, "",
        "Steps between evaluations; below 1, a share of all steps. Default: --logging_steps.")
        .atMost(1e15),
    Row("eval_on_start", Bool, "false", "Evaluates before the first step too."),
    Row("logging_strategy", Choice, "steps", "When to print a line of progress.")
        .among("no steps epoch"),
    Row("logging_steps", Number, "500",
        "Steps between lines; below 1, a share of all steps. If not given, at most a tenth of them.")
        .atMost(1e15),
    Row("logging_first_step", Bool, "false", "Prints a line for step 1 too."),
    Row("disable_tqdm", Bool, "false", "Shows no progress bar on a terminal."),
  });
}

void Table::addIneffective() {
  withoutEffect("training is one process on this machine's CPU", {
    Row("compute_environment", Choice).among("LOCAL_MACHINE AMAZON_SAGEMAKER").only("LOCAL_MACHINE"),
    Row("use_cpu", Bool).alias("cpu"), {"gpu_ids", List}, {"debug", Bool},
    {"main_process_ip", Text}, {"main_process_port", Integer}, {"rdzv_backend", Text},
    {"rdzv_conf", Text}, {"same_network", Bool}, {"enable_cpu_affinity", Bool},
    {"ddp_timeout", Integer}, {"ddp_backend", Text}, {"ddp_find_unused_parameters", Bool},
    {"main_training_function", Text}, {"downcast_bf16", Bool}, {"tpu_name", Text},
    {"tpu_zone", Text}, {"tpu_use_cluster", Bool}, {"tpu_use_sudo", Bool}, {"tpu_vm", List},
    {"tpu_env", List}, {"command_file", Text}, {"commands", List},
  });
  withoutEffect("one process neither reduces gradients nor gathers weights", {
    Row("reduce_dtype", Choice).among(floatTypes), {"fp8_enable_fsdp_float8_all_gather", Bool},
  });
  withoutEffect("the CPU has no TF32 products", {{"tf32", Bool}});
  withoutEffect("every dimension of an FP8 product is always padded", {{"fp8_pad_inner_dim", Bool}});
  withoutEffect("the model is always compiled", {
    {"dynamo_config", Map}, {"dynamo_backend", Text}, {"dynamo_mode", Text},
    {"dynamo_use_fullgraph", Bool}, {"dynamo_use_dynamic", Bool},
    {"dynamo_use_regional_compilation", Bool}, {"ipex_config", Map}, {"torch_compile", Bool},
  });
  withoutEffect("data is mapped and read in place", {
    {"dataloader_num_workers", Integer}, {"dataloader_pin_memory", Bool},
    {"dataloader_persistent_workers", Bool}, {"dataloader_prefetch_factor", Integer},
    {"remove_unused_columns", Bool},
  });
  withoutEffect("a run always replaces the two files that it writes in --output_dir", {
    {"logging_dir", Text}, {"run_name", Text}, {"overwrite_output_dir", Bool},
    {"save_safetensors", Bool},
  });
  withoutEffect("a rerun always gives the same bits", {{"full_determinism", Bool}});
  withoutEffect("a non-finite loss is never hidden", {{"logging_nan_inf_filter", Bool}});
  withoutEffect("--validation_file decides whether to evaluate", {{"do_eval", Bool}});
}

void Table::addUnavailable() {
  unavailable("training in several processes", {
    Row("distributed_type", Choice, "NO")
        .among("NO MULTI_CPU MULTI_GPU FSDP DEEPSPEED MEGATRON_LM XLA MULTI_NPU MULTI_MLU "
               "MULTI_SDAA MULTI_MUSA MULTI_XPU MULTI_HPU MULTI_NEURON"),
    {"num_processes", Integer, "1"},
    {"num_machines", Integer, "1"}, {"machine_rank", Integer, "0"}, {"max_restarts", Integer, "0"},
    {"multi_gpu", Bool, "false"}, {"mpirun_config", Map},
    {"parallelism_config_dp_replicate_size", Integer, "1"},
    {"parallelism_config_dp_shard_size", Integer, "1"},
    {"parallelism_config_tp_size", Integer, "1"}, {"parallelism_config_cp_size", Integer, "1"},
    {"parallelism_config_cp_backend", Text}, {"parallelism_config_cp_comm_strategy", Text},
    {"parallelism_config_sp_size", Integer, "1"}, {"parallelism_config_sp_backend", Text},
    {"parallelism_config_sp_seq_length", Integer},
    {"parallelism_config_sp_seq_length_is_variable", Bool},
    {"parallelism_config_sp_attn_implementation", Text},
  });
  unavailable("FSDP", {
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
  unavailable("DeepSpeed or Megatron-LM", {
    {"use_deepspeed", Bool, "false"}, {"deepspeed", Text}, {"deepspeed_config", Map},
    {"megatron_lm_config", Map},
  });
  unavailable("CUDA", {{"cuda_arch", Text}});
  unavailable("recompute", {{"gradient_checkpointing", Bool, "false"}, {"memory_limit", Text}});
  unavailable("saving and resuming checkpoints", {
    Row("save_strategy", Choice, "no").among("no steps epoch best"),
    {"save_steps", Number}, {"save_total_limit", Integer}, {"save_only_model", Bool, "false"},
    Row("resume_from_checkpoint", Text).only("false no none"),
    {"ignore_data_skip", Bool, "false"}, {"enable_jit_checkpoint", Bool, "false"},
    {"load_best_model_at_end", Bool, "false"}, {"metric_for_best_model", Text},
    {"greater_is_better", Bool},
  });
  unavailable("LoRA", {
    {"use_peft", Bool, "false"}, {"lora_r", Integer}, {"lora_alpha", Number},
    {"lora_dropout", Number}, {"lora_target_modules", List},
  });
  unavailable("data made of records", {
    {"packing", Bool, "false"}, {"dataset_text_field", Text}, {"group_by_length", Bool, "false"},
  });
  unavailable("reporting to a tracker or a hub",
              {Row("report_to", List).only("none"), {"push_to_hub", Bool, "false"}});
  unavailable("smoothing outside the model's cross_entropy",
              {{"label_smoothing_factor", Number, "0"}});
  unavailable("evaluation without training", {{"do_train", Bool, "true"}});
}
// clang-format on

} // namespace

std::span<const Option> optionTable() {
  static const Table table;
  return table.options;
}

const Option *findOption(std::string_view name) {
  std::string wanted(name);
  std::ranges::replace(wanted, '-', '_');
  for (const Option &option : optionTable())
    if (option.name == wanted || std::ranges::count(split(option.aliases, ' '), wanted) > 0)
      return &option;
  return nullptr;
}

const Option &optionNamed(std::string_view name) {
  const Option *option = findOption(name);
  if (!option)
    throw std::logic_error(concat("the option table lacks '", name, "'"));
  return *option;
}

std::string suggestOption(std::string_view name, std::string_view prefix) {
  TextList names;
  for (const Option &option : optionTable())
    names.emplace_back(option.name);
  if (prefix.empty())
    names.insert(names.end(), {"fsdp_config", "fp8_config", "parallelism_config"});
  return suggest(name == "lr" ? "learning_rate" : name, names, prefix);
}

std::optional<std::string_view> sectionPrefix(std::string_view key) {
  if (key == "fsdp_config")
    return "fsdp_";
  if (key == "fp8_config")
    return "fp8_";
  if (key == "parallelism_config")
    return "parallelism_config_";
  return std::nullopt;
}

} // namespace trainc::runtime
