#include "runtime/options/Sharding.h"
#include "runtime/options/ConfigFile.h"
#include "runtime/options/OptionChecks.h"
#include "test/runtime/Support.h"

using testing::Contains;
using testing::IsEmpty;
using testing::Not;

namespace trainc::runtime {
namespace {

/// Four ranks on two machines, with the config's keys and the flags.
Options given(const std::string &config, const std::string &flags = "") {
  Options options = parseConfig("num_processes: 4\nnum_machines: 2\ntarget: cpu\n" + config, "c");
  options.override(optionsOf(flags));
  return options;
}

/// The strategy, and the number of shard groups where that is not 1 or all.
std::string layoutOf(const Options &options) {
  Options layout = resolveSharding(options).options;
  if (layout.text("distributed_type") != "FSDP")
    return "NO_SHARD";
  std::string_view groups = "parallelism_config_dp_replicate_size";
  return layout.text("fsdp_sharding_strategy") +
         (layout.isGiven(groups) ? concat(' ', layout.integer(groups)) : "");
}

TextList idleNames(const Options &options) {
  TextList names;
  for (const IdleOption &idle : findIdleOptions(options))
    names.emplace_back(idle.option->name);
  return names;
}

std::string fsdp(const std::string &keys) {
  return "distributed_type: FSDP\nfsdp_config: {" + keys + "}\n";
}

std::string deepSpeed(const std::string &keys) {
  return "distributed_type: DEEPSPEED\ndeepspeed_config: {" + keys + "}\n";
}

std::string mesh(int replicas, int shards) {
  return concat("parallelism_config: {parallelism_config_dp_replicate_size: ", replicas,
                ", parallelism_config_dp_shard_size: ", shards, "}\n");
}

TEST(Sharding, EverySpellingGivesItsLayout) {
  std::vector<std::pair<std::string, std::string>> cases = {
      {"", "NO_SHARD"},
      {"distributed_type: MULTI_GPU\n", "NO_SHARD"},
      {fsdp(""), "FULL_SHARD"},
      {fsdp("fsdp_sharding_strategy: 1"), "FULL_SHARD"},
      {fsdp("fsdp_sharding_strategy: 2"), "SHARD_GRAD_OP"},
      {fsdp("sharding_strategy: 3"), "NO_SHARD"},
      {fsdp("fsdp_sharding_strategy: 4"), "HYBRID_SHARD 2"},
      {fsdp("fsdp_sharding_strategy: 5"), "HYBRID_SHARD_ZERO2 2"},
      {fsdp("fsdp_version: 1, fsdp_reshard_after_forward: SHARD_GRAD_OP"), "SHARD_GRAD_OP"},
      {fsdp("fsdp_version: 2, fsdp_reshard_after_forward: false"), "SHARD_GRAD_OP"},
      {fsdp("fsdp_version: 2, fsdp_reshard_after_forward: true") + mesh(2, 2), "HYBRID_SHARD 2"},
      {fsdp("fsdp_reshard_after_forward: no") + mesh(2, 2), "HYBRID_SHARD_ZERO2 2"},
      {fsdp("") + mesh(4, 1), "NO_SHARD"},
      {fsdp("") + mesh(1, 1), "NO_SHARD"},
      {mesh(1, 4), "FULL_SHARD"},
      {deepSpeed("zero_stage: 0"), "NO_SHARD"},
      {deepSpeed("zero_stage: 1"), "SHARD_GRAD_OP"},
      {deepSpeed(""), "SHARD_GRAD_OP"},
      {deepSpeed("zero_stage: 3, gradient_clipping: auto"), "FULL_SHARD"},
      {"distributed_type: MULTI_GPU\nfsdp: shard_grad_op auto_wrap\n", "SHARD_GRAD_OP"}};
  for (const auto &[config, layout] : cases)
    EXPECT_EQ(layoutOf(given(config)), layout) << config;
}

TEST(Sharding, AFlagBeatsAKeyOfAnotherSpelling) {
  std::string config = fsdp("fsdp_reshard_after_forward: true");
  EXPECT_EQ(layoutOf(given(config, "--fsdp_sharding_strategy SHARD_GRAD_OP")), "SHARD_GRAD_OP");
  EXPECT_EQ(layoutOf(given(config, "--use_deepspeed --zero_stage 0")), "NO_SHARD");
}

TEST(Sharding, ContradictionsAreRefused) {
  auto refusalOf = [](const std::string &config, const std::string &flags = "") {
    return errorOf([&] { refuseUnusableOptions(given(config, flags)); });
  };
  EXPECT_THAT(refusalOf(fsdp("fsdp_sharding_strategy: 1, fsdp_reshard_after_forward: false")),
              mentions("fsdp_sharding_strategy", "fsdp_reshard_after_forward", "c:5"));
  EXPECT_THAT(refusalOf(mesh(2, 3)), mentions("dp_shard_size", "num_processes"));
  EXPECT_THAT(refusalOf("", "--num_processes 3"), mentions("num_machines", "num_processes"));
  EXPECT_THAT(refusalOf("", "--use_fsdp --use_deepspeed"), mentions("only one"));
  EXPECT_THAT(refusalOf(deepSpeed("offload_param_device: nvme")), mentions("nvme", "not avail"));
}

TEST(Sharding, KeysThatDoNothingHereAreIdle) {
  EXPECT_THAT(idleNames(given(fsdp("fsdp_min_num_params: 9, fsdp_state_dict_type: 3"))),
              Not(Contains("fsdp_min_num_params")));
  EXPECT_THAT(idleNames(given(fsdp("fsdp_min_num_params: 9, fsdp_auto_wrap_policy: NO_WRAP"))),
              Contains("fsdp_min_num_params"));
  EXPECT_THAT(idleNames(given(fsdp("fsdp_offload_params: true"))), Contains("fsdp_offload_params"));
  EXPECT_THAT(idleNames(given(deepSpeed("offload_optimizer_device: cpu"))),
              Contains("offload_optimizer_device"));
  EXPECT_THAT(idleNames(given("fsdp_config: {fsdp_sharding_strategy: 1}\n")),
              Contains("fsdp_sharding_strategy"));
  EXPECT_THAT(idleNames(given(fsdp("fsdp_sharding_strategy: 2, fsdp_forward_prefetch: no"))),
              IsEmpty());
}

TEST(Sharding, ABinaryTakesAnySpellingOfItsLayoutAndNoOther) {
  Options built = buildWith(given(deepSpeed("zero_stage: 3")));
  for (const std::string &config :
       {deepSpeed("zero_stage: 3"), fsdp("fsdp_version: 2"), mesh(1, 4)})
    EXPECT_EQ(errorOf([&] { applyToBuild(built, given(config)); }), "(no error)") << config;
  for (const char *flags : {"--zero_stage 2", "--num_processes 2", "--gradient_checkpointing",
                            "--fsdp_sharding_strategy HYBRID_SHARD"})
    EXPECT_THAT(errorOf([&] { applyToBuild(built, optionsOf(flags)); }), mentions("rebuild"))
        << flags;
}

} // namespace
} // namespace trainc::runtime
