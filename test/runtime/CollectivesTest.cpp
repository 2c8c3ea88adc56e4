#include "runtime/collectives/Communicator.h"
#include "runtime/cpu/CpuDevice.h"
#include "runtime/launch/LaunchPlan.h"
#include "runtime/options/LaunchOptions.h"
#include "runtime/options/Launcher.h"
#include "runtime/selftest/CollectiveCheck.h"
#include "test/runtime/Support.h"

#include <barrier>
#include <thread>

namespace trainc::runtime {
namespace {

using testing::ElementsAre;
using Kind = Collective::Kind;

/// A rank that is a thread.
class ThreadRank final : public World {
public:
  struct Job {
    std::vector<int64_t> machines;
    std::vector<std::string> messages = std::vector<std::string>(machines.size());
    std::barrier<> barrier{std::ssize(machines)};
  };

  ThreadRank(Job &job, int64_t number) : job(job), number(number) {}

  int64_t rank() const override { return number; }
  int64_t size() const override { return std::ssize(job.machines); }
  int64_t localRank() const override { return 0; }
  int64_t localSize() const override { return std::ranges::count(job.machines, machineOf(number)); }
  int64_t machineOf(int64_t rank) const override { return job.machines[rank]; }
  void checkHealth() override {}

  std::vector<std::string> allGather(std::string_view message) override {
    job.messages[number] = message;
    job.barrier.arrive_and_wait();
    std::vector<std::string> all = job.messages;
    job.barrier.arrive_and_wait();
    return all;
  }

private:
  Job &job;
  int64_t number;
};

/// `machines` has the machine of each rank.
void onRanks(const std::vector<int64_t> &machines, const std::function<void(World &)> &work) {
  ThreadRank::Job job{machines};
  std::vector<std::jthread> threads;
  threads.reserve(machines.size());
  for (int64_t rank = 0; rank < std::ssize(machines); ++rank)
    threads.emplace_back([&, rank] {
      ThreadRank world(job, rank);
      work(world);
    });
}

Manifest emptyProgram(Mesh mesh) {
  Manifest manifest;
  manifest.cpuArch = "avx2";
  manifest.mesh = mesh;
  return manifest;
}

class Collectives : public testing::TestWithParam<std::vector<int64_t>> {};

INSTANTIATE_TEST_SUITE_P(Placements, Collectives,
                         testing::Values(std::vector<int64_t>{0, 0, 0, 0},
                                         std::vector<int64_t>{0, 0, 1, 1},
                                         std::vector<int64_t>{0, 1, 0, 2}));

TEST_P(Collectives, AreExactInEveryGroup) {
  onRanks(GetParam(), [](World &world) {
    auto create = [&](const Manifest &manifest) { return createCpuDevice(manifest, {}, 1, world); };
    Finding finding = checkCollectives(emptyProgram({2, 2}), create, world);
    EXPECT_EQ(finding.result, Finding::Result::Passed) << finding.details;
  });
}

TEST_P(Collectives, AddInRankOrderAndInPlace) {
  onRanks(GetParam(), [](World &world) {
    // In rank order the first 1 is lost, and the second is not.
    constexpr std::array terms = {1e8F, 1.0F, -1e8F, 1.0F};
    Communicator communicator(world, std::vector<int64_t>{0, 1, 2, 3}, false);
    for (int64_t count : {1, 1025, 300'001}) {
      std::vector<float> values(count, terms[world.rank()]);
      std::array<void *, 2> arguments = {values.data(), values.data()};
      communicator.run({.kind = Kind::AllReduce, .parts = {{ElementType::F32, count}}},
                       arguments.data());
      EXPECT_EQ(std::ranges::count(values, 1.0F), count);
    }
  });
}

TEST_P(Collectives, AKernelSeesWhatItWaitsFor) {
  Manifest manifest = emptyProgram({4, 1});
  manifest.arenaBytes = manifest.stateBytes = 256;
  manifest.kernels = {{.name = "double"},
                      {.name = "sum", .collective = Collective{.parts = {{ElementType::F32, 1}}}}};
  Argument first{Space::Arena, 0};
  Argument second{Space::Arena, 64};
  manifest.entries["step"] = {{0, {first}},
                              {1, {first, first}, Stream::Communication, {0}},
                              {0, {second}},
                              {1, {second, second}, Stream::Communication, {2}},
                              {0, {first}, Stream::Compute, {1}}};
  TraincKernel twice = [](void *const *arguments, int64_t, int64_t, void *) {
    *static_cast<float *>(arguments[0]) *= 2;
  };
  onRanks(GetParam(), [&](World &world) {
    std::unique_ptr<Device> device = createCpuDevice(manifest, {&twice}, 1, world);
    for (int repeat = 0; repeat < 20; ++repeat) {
      device->writeScalar(first.offset, static_cast<float>(world.rank()));
      device->writeScalar(second.offset, 1.0F);
      device->run("step");
      EXPECT_EQ(device->readScalar<float>(first.offset), 24);
      EXPECT_EQ(device->readScalar<float>(second.offset), 8);
    }
  });
}

TEST(CollectiveCheck, FindsAWrongReduction) {
  onRanks({0, 0, 0}, [](World &world) {
    Manifest planted;
    auto create = [&](const Manifest &manifest) {
      planted = manifest;
      for (Kernel &kernel : planted.kernels)
        if (kernel.collective && kernel.collective->kind == Kind::ReduceScatter &&
            world.rank() == 2)
          kernel.collective->reduction = Collective::Reduction::Max;
      return createCpuDevice(planted, {}, 1, world);
    };
    Finding finding = checkCollectives(emptyProgram({1, 3}), create, world);
    EXPECT_EQ(finding.result, Finding::Result::Failed);
    EXPECT_THAT(finding.details, mentions("reduce-scatter among all ranks gave rank 2"));
  });
}

TEST(Launch, FindsTheFirstOfSlurmsNodes) {
  EXPECT_EQ(firstHostOf("gpu[01-04,07],login"), "gpu01");
  EXPECT_EQ(firstHostOf("rack[3,5]-node[08-11]"), "rack3-node08");
  EXPECT_EQ(firstHostOf("a,b"), "a");
}

TEST(Launch, GivesEachMachineARunOfRanks) {
  LaunchPlan plan =
      planLaunch(6, optionsOf("--num_machines 3 --machine_rank 2 --main_process_ip a"));
  EXPECT_EQ(plan.firstRank, 4);
  EXPECT_EQ(plan.ownRanks, 2);
  EXPECT_EQ(plan.hub.describe(), "a:29500");
}

TEST(Launch, RefusesWhatCannotMeet) {
  auto refusal = [](std::string_view flags) {
    return errorOf([&] { planLaunch(4, optionsOf(flags)); });
  };
  EXPECT_THAT(refusal("--machine_rank 1"), mentions("--machine_rank 1", "out of range"));
  EXPECT_THAT(refusal("--num_machines 2"), mentions("--main_process_ip"));
  EXPECT_THAT(refusal("--num_machines 3"), mentions("does not divide"));
  EXPECT_THAT(refusal("--num_machines 2 --main_process_ip a --main_process_port 0"),
              mentions("give a number"));
  EXPECT_THAT(refusal("--rdzv_conf join_timout=9"), mentions("did you mean 'join_timeout'"));
  EXPECT_THAT(refusal("--rdzv_conf join_timeout=soon"), mentions("seconds", "'soon'"));
}

TEST(Launch, ReadsTheRendezvousSettings) {
  RendezvousSettings settings = resolveRendezvous(optionsOf("--rdzv_conf timeout=1.5,is_host=1"));
  EXPECT_EQ(settings.joinTimeout.count(), 2);
  EXPECT_THAT(settings.idleKeys, ElementsAre("is_host"));
  EXPECT_EQ(resolveRendezvous(optionsOf("--ddp_timeout 7")).joinTimeout.count(), 7);
}

} // namespace
} // namespace trainc::runtime
