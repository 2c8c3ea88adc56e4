#include "test/simulator/tests/Gpu.h"

#include <nccl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <csignal>
#include <set>

namespace trainc::simulator {
namespace {

using Floats = std::vector<float>;

void *at(CUdeviceptr address) { return reinterpret_cast<void *>(address); }

struct Rank {
  ncclComm_t connect(size_t which = 0) const {
    ncclComm_t communicator = nullptr;
    EXPECT_EQ(ncclCommInitRank(&communicator, size, ids[which], rank), ncclSuccess);
    return communicator;
  }

  void sum(CUdeviceptr memory, ncclComm_t communicator, size_t count = 1,
           ncclDataType_t type = ncclUint32) const {
    ncclAllReduce(at(memory), at(memory), count, type, ncclSum, communicator, gpu.stream);
  }

  int rank;
  int size;
  std::array<ncclUniqueId, 2> ids;
  Gpu gpu;
};

/// Runs a process for each rank, and exits as the first that fails does.
[[noreturn]] void runRanks(int size, const std::function<void(const Rank &)> &body) {
  std::array<ncclUniqueId, 2> ids;
  for (ncclUniqueId &id : ids)
    ncclGetUniqueId(&id);
  std::set<pid_t> running;
  for (int rank = 0; rank < size; ++rank) {
    pid_t process = fork();
    if (process == 0) {
      alarm(60);
      body({rank, size, ids, Gpu(rank)});
      cuCtxSynchronize();
      exitWithVerdict();
    }
    running.insert(process);
  }
  int status = 0;
  while (!running.empty() && status == 0)
    running.erase(wait(&status));
  for (pid_t process : running) {
    kill(process, SIGKILL);
    waitpid(process, nullptr, 0);
  }
  _exit(WIFEXITED(status) ? WEXITSTATUS(status) : 1);
}

#define EXPECT_RANKS_PASS(size, body)                                                              \
  EXPECT_EXIT(runRanks(size, body), testing::ExitedWithCode(0), "")

TEST(Collectives, GatherScatterAndReduce) {
  auto body = [](const Rank &self) {
    ncclComm_t all = self.connect();
    const Gpu &gpu = self.gpu;
    auto r = uint32_t(self.rank);
    CUdeviceptr own = gpu.upload(Words{r, 10 + r, 20 + r}), result = Gpu::allocate(12);
    ncclAllGather(at(own + 4), at(result), 1, ncclUint32, all, gpu.stream);
    EXPECT_EQ(gpu.download(result, 3), (Words{10, 11, 12}));
    EXPECT_EQ(counted("nccl.bytes_sent"), 8);
    ncclAlltoAll(at(own), at(result), 1, ncclUint32, all, gpu.stream);
    EXPECT_EQ(gpu.download(result, 3), (Words{10 * r, 10 * r + 1, 10 * r + 2}));
    ncclBroadcast(at(own), at(result), 3, ncclUint32, 1, all, gpu.stream);
    EXPECT_EQ(gpu.download(result, 3), (Words{1, 11, 21}));
    ncclReduceScatter(at(own), at(own + 4 * r), 1, ncclUint32, ncclSum, all, gpu.stream);
    EXPECT_EQ(gpu.download(own + 4 * r, 1), Words{30 * r + 3});

    size_t large = 400'001;
    CUdeviceptr many = gpu.upload(Words(large, r + 1));
    self.sum(many, all, large);
    EXPECT_TRUE(gpu.download(many, large) == Words(large, 6));
    ncclCommDestroy(all);
  };
  EXPECT_RANKS_PASS(3, body);
}

TEST(Collectives, RoundAtEachStepAndDropNaN) {
  auto body = [](const Rank &self) {
    ncclComm_t all = self.connect();
    // 256 + 1 + 1 in bf16 is 258 only where the ones meet first.
    CUdeviceptr terms = self.gpu.upload(std::vector<uint16_t>(3, self.rank == 0 ? 0x4380 : 0x3F80));
    self.sum(terms, all, 3, ncclBfloat16);
    EXPECT_EQ(self.gpu.download<uint16_t>(terms, 3),
              (std::vector<uint16_t>{0x4381, 0x4380, 0x4380}));
    CUdeviceptr amax = self.gpu.upload(Floats(3, self.rank == 2 ? NAN : float(self.rank)));
    ncclAllReduce(at(amax), at(amax), 3, ncclFloat32, ncclMax, all, self.gpu.stream);
    EXPECT_EQ(self.gpu.download<float>(amax, 3), Floats(3, 1));
  };
  EXPECT_RANKS_PASS(3, body);
}

TEST(Collectives, SendAndReceiveInAGroup) {
  auto body = [](const Rank &self) {
    ncclComm_t all = self.connect();
    size_t large = 200'000;
    CUdeviceptr own = self.gpu.upload(Words(large, self.rank)), other = Gpu::allocate(4 * large);
    ncclGroupStart();
    ncclRecv(at(other), large, ncclUint32, 1 - self.rank, all, self.gpu.stream);
    ncclSend(at(own), large, ncclUint32, 1 - self.rank, all, self.gpu.stream);
    ncclGroupEnd();
    EXPECT_TRUE(self.gpu.download(other, large) == Words(large, 1 - self.rank));
  };
  EXPECT_RANKS_PASS(2, body);
}

TEST(Collectives, RunEvenIfTheirHostNeverAsks) {
  std::array<int, 2> done = {};
  auto body = [&](const Rank &self) {
    CUdeviceptr one = self.gpu.upload(Words{1});
    self.sum(one, self.connect());
    char byte = 0;
    if (self.rank == 0)
      EXPECT_EQ(read(done[0], &byte, 1), 1);
    EXPECT_EQ(self.gpu.download(one, 1), Words{2});
    EXPECT_EQ(write(done[1], &byte, 1), 1);
  };
  ASSERT_EQ(pipe(done.data()), 0);
  EXPECT_RANKS_PASS(2, body);
}

TEST(Collectives, ReplayInGraphsOnceConnected) {
  auto body = [](bool warmsUp, bool destroysGraph) {
    return [=](const Rank &self) {
      ncclComm_t all = self.connect();
      CUdeviceptr value = self.gpu.upload(Words{1});
      if (warmsUp)
        self.sum(value, all);
      CUgraphExec graph = self.gpu.capture([&] { self.sum(value, all); });
      cuGraphLaunch(graph, self.gpu.stream);
      cuGraphLaunch(graph, self.gpu.stream);
      EXPECT_EQ(self.gpu.download(value, 1), Words{8});
      if (destroysGraph)
        cuGraphExecDestroy(graph);
      ncclCommDestroy(all);
    };
  };
  EXPECT_RANKS_PASS(2, body(true, true));
  EXPECT_VIOLATION(runRanks(2, body(false, true)), "capture", "before it has connected");
  EXPECT_VIOLATION(runRanks(2, body(true, false)), "nccl-usage", "a graph still holds");
}

TEST(Mismatches, OfCountTypeOrKindAreRefused) {
  auto counts = [](const Rank &self) { self.sum(Gpu::allocate(8), self.connect(), 1 + self.rank); };
  EXPECT_VIOLATION(runRanks(2, counts), "nccl-mismatch", "ncclAllReduce of 2 uint32");
  auto types = [](const Rank &self) {
    self.sum(Gpu::allocate(4), self.connect(), 1, self.rank ? ncclFloat32 : ncclInt32);
  };
  EXPECT_VIOLATION(runRanks(2, types), "nccl-mismatch", "f32");
  auto kinds = [](const Rank &self) {
    ncclComm_t all = self.connect();
    CUdeviceptr memory = Gpu::allocate(8);
    if (self.rank == 0)
      self.sum(memory, all);
    ncclAllGather(at(memory + 4 * self.rank), at(memory), 1, ncclUint32, all, self.gpu.stream);
  };
  EXPECT_VIOLATION(runRanks(2, kinds), "nccl-mismatch", "ncclAllGather");
}

TEST(Mismatches, OfOrderAcrossCommunicatorsAreRefused) {
  auto crossed = [](const Rank &self) {
    std::array both = {self.connect(0), self.connect(1)};
    self.sum(Gpu::allocate(4), both[self.rank]);
    self.sum(Gpu::allocate(4), both[1 - self.rank]);
  };
  EXPECT_VIOLATION(runRanks(2, crossed), "nccl-mismatch", "on another communicator");
  auto unordered = [](const Rank &self) {
    self.sum(Gpu::allocate(4), self.connect(0));
    CUdeviceptr memory = Gpu::allocate(4);
    ncclAllReduce(at(memory), at(memory), 1, ncclUint32, ncclSum, self.connect(1),
                  Gpu::newStream());
  };
  EXPECT_VIOLATION(runRanks(2, unordered), "stream-race", "the order of NCCL's operations");
}

TEST(Buffers, AreCheckedForSizeAndOverlap) {
  auto gather = [](size_t share, size_t inputOffset) {
    return [=](const Rank &self) {
      CUdeviceptr memory = Gpu::allocate(8);
      ncclAllGather(at(memory + inputOffset), at(memory), share, ncclUint32, self.connect(),
                    self.gpu.stream);
    };
  };
  EXPECT_VIOLATION(runRanks(2, gather(2, 0)), "out-of-bounds", "16 bytes");
  EXPECT_VIOLATION(runRanks(2, gather(1, 4)), "nccl-overlap", "rank 0");
}

TEST(Communicators, ReduceFp8OnlyFromHopperOn) {
  auto body = [](const Rank &self) {
    CUdeviceptr one = self.gpu.upload(std::vector<uint8_t>{0x38});
    self.sum(one, self.connect(), 1, ncclFloat8e4m3);
    EXPECT_EQ(self.gpu.download<uint8_t>(one, 1)[0], 0x40);
  };
  EXPECT_RANKS_PASS(2, body);
  EXPECT_VIOLATION(setenv("TRAINC_SIM_ARCH", "89", 1); runRanks(2, body), "nccl-usage", "sm_90");
}

TEST(Communicators, NeedAGpuForEachRankOfAMachine) {
  auto body = [](bool areApart) {
    return [=](const Rank &self) {
      if (areApart)
        setenv("NCCL_HOSTID", self.rank ? "one" : "other", 1);
      Gpu first(0);
      ncclComm_t all = nullptr;
      EXPECT_EQ(ncclCommInitRank(&all, 2, self.ids[0], self.rank),
                areApart ? ncclSuccess : ncclInvalidUsage);
      EXPECT_STREQ(ncclGetLastError(nullptr), areApart ? "" : "ranks 0 and 1 share GPU 0");
    };
  };
  EXPECT_RANKS_PASS(2, body(false));
  EXPECT_RANKS_PASS(2, body(true));
}

TEST(Communicators, HangOnADeadRankUntilAborted) {
  auto body = [](const Rank &self) {
    ncclComm_t all = self.connect();
    if (self.rank == 1)
      _exit(0);
    self.sum(Gpu::allocate(4), all);
    for (ncclResult_t status = ncclSuccess; status != ncclRemoteError;
         ncclCommGetAsyncError(all, &status))
      ASSERT_EQ(cuStreamQuery(self.gpu.stream), CUDA_ERROR_NOT_READY);
    EXPECT_STREQ(ncclGetLastError(all), "rank 1 has left");
    EXPECT_EQ(cuStreamQuery(self.gpu.stream), CUDA_ERROR_NOT_READY);
    ncclCommAbort(all);
    cuStreamSynchronize(self.gpu.stream);
    EXPECT_EQ(counted("nccl.operations_run"), 0);
  };
  EXPECT_RANKS_PASS(2, body);
}

} // namespace
} // namespace trainc::simulator
