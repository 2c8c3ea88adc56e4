#include "test/simulator/tests/Gpu.h"

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <set>
#include <thread>

namespace trainc::simulator {
namespace {

constexpr uint32_t poison = 0xFFFFFFFF;
const char *const increment =
    "ld.global.u32 %r0, [%ai]; add.u32 %r0, %r0, 1; st.global.u32 [%ai], %r0;";

uint32_t *pinnedWord(uint32_t value) {
  void *memory = nullptr;
  cuMemHostAlloc(&memory, 4, 0);
  return new (memory) uint32_t(value);
}

CUresult load(const std::string &image) {
  CUmodule module = nullptr;
  return cuModuleLoadData(&module, image.c_str());
}

TEST(Devices, FollowTheEnvironment) {
  auto check = [] {
    setenv("TRAINC_SIM_DEVICES", "4", 1);
    setenv("TRAINC_SIM_ARCH", "sm_89", 1);
    setenv("TRAINC_SIM_MEMORY", "3MiB", 1);
    setenv("CUDA_VISIBLE_DEVICES", "3,1,4,0", 1);
    Gpu gpu;
    int devices = 0, minor = 0;
    cuDeviceGetCount(&devices);
    cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0);
    EXPECT_EQ(devices, 2);
    EXPECT_EQ(minor, 9);
    EXPECT_EQ(currentDevice(), 3);

    CUdeviceptr first = Gpu::allocate(2 << 20), second = 0;
    size_t freeBytes = 0, totalBytes = 0;
    cuMemGetInfo(&freeBytes, &totalBytes);
    EXPECT_EQ(freeBytes, 1U << 20);
    EXPECT_EQ(cuMemAlloc(&second, 2 << 20), CUDA_ERROR_OUT_OF_MEMORY);
    cuMemFree(first);
    EXPECT_EQ(cuMemAlloc(&second, 2 << 20), CUDA_SUCCESS);
  };
  EXPECT_PASSES_ALONE(check());
}

TEST(Devices, MayAllBeHidden) {
  EXPECT_PASSES_ALONE(setenv("CUDA_VISIBLE_DEVICES", "", 1);
                      EXPECT_EQ(cuInit(0), CUDA_ERROR_NO_DEVICE));
}

TEST(Devices, RefuseABadSettingAndACallBeforeInit) {
  int devices = 0;
  EXPECT_VIOLATION(setenv("TRAINC_SIM_ARCH", "91", 1); cuInit(0), "setting", "TRAINC_SIM_ARCH");
  EXPECT_VIOLATION(cuDeviceGetCount(&devices), "not-initialized", "cuDeviceGetCount");
}

TEST(Contexts, AreCurrentPerThreadAndOwnTheirHandles) {
  Gpu gpu;
  CUdeviceptr memory = Gpu::allocate(4);
  EXPECT_VIOLATION(std::thread([] { Gpu::allocate(4); }).join(), "no-context", "cuMemAlloc");
  EXPECT_VIOLATION(Gpu other(1); cuStreamSynchronize(gpu.stream), "wrong-context", "GPU 0");
  EXPECT_VIOLATION(Gpu(1).download(memory, 1), "out-of-bounds", "this GPU");
  EXPECT_VIOLATION(cuStreamDestroy(gpu.stream);
                   cuStreamSynchronize(gpu.stream), "invalid-handle", "destroyed");
}

TEST(Contexts, FormAStack) {
  Gpu gpu;
  CUcontext first = nullptr, second = nullptr, popped = nullptr;
  CUdevice device = -1;
  cuCtxGetCurrent(&first);
  cuDevicePrimaryCtxRetain(&second, 2);
  cuCtxPushCurrent(second);
  cuCtxGetDevice(&device);
  EXPECT_EQ(device, 2);
  cuCtxPopCurrent(&popped);
  EXPECT_EQ(popped, second);
  cuCtxGetCurrent(&popped);
  EXPECT_EQ(popped, first);
  EXPECT_VIOLATION(cuCtxSetCurrent(second); cuDevicePrimaryCtxRelease(2);
                   Gpu::allocate(4), "no-context", "released");
}

TEST(Contexts, DoNotSurviveAFork) {
  Gpu gpu;
  auto callInChild = [] {
    int status = 0;
    if (fork() == 0)
      Gpu::allocate(4);
    wait(&status);
    _exit(WEXITSTATUS(status));
  };
  EXPECT_VIOLATION(callInChild(), "fork", "");
}

TEST(Symbols, HaveTheOldSignatureUnderTheBareName) {
  auto old = reinterpret_cast<void (*)()>(dlsym(RTLD_DEFAULT, "cuMemAlloc"));
  EXPECT_VIOLATION(old(), "old-symbol", "cuMemAlloc");
}

TEST(Memory, StartsPoisonedAndNoBetterAlignedThanPromised) {
  Gpu gpu;
  size_t bytes = size_t(5) << 30;
  CUdeviceptr memory = Gpu::allocate(bytes);
  EXPECT_EQ(memory % 512, 256U);
  EXPECT_EQ(gpu.download(memory, 1), Words{poison});
  EXPECT_EQ(gpu.download(memory + bytes - 4, 1), Words{poison});
  cuMemFree(memory);
}

TEST(Memory, IsOutOfTheHostsReach) {
  Gpu gpu;
  CUdeviceptr memory = Gpu::allocate(8);
  auto *pointer = reinterpret_cast<char *>(memory);
  EXPECT_VIOLATION(*static_cast<volatile char *>(pointer) = 1, "host-access", "the host touches");
  EXPECT_VIOLATION(cuMemcpyHtoD(memory, pointer, 4), "host-access", "cuMemcpyHtoD");
  EXPECT_EXIT(raise(SIGSEGV), testing::KilledBySignal(SIGSEGV), "");
}

TEST(Memory, HasBounds) {
  Gpu gpu;
  CUdeviceptr memory = Gpu::allocate(8);
  EXPECT_VIOLATION(gpu.download(memory, 3), "out-of-bounds", "12 bytes");
  EXPECT_VIOLATION(cuMemcpyHtoD(memory, pinnedWord(0), 8), "out-of-bounds", "pinned");
  EXPECT_VIOLATION(cuMemcpyDtoD(memory, memory + 2, 4), "overlap", "");
  EXPECT_VIOLATION(cuMemsetD32(memory + 2, 0, 1), "misaligned-address", "");
  EXPECT_VIOLATION(cuMemFree(memory + 4), "invalid-free", "");
  EXPECT_VIOLATION(cuMemFree(memory); gpu.download(memory, 1), "out-of-bounds", "");
}

TEST(Streams, ReadAndWritePinnedMemoryLate) {
  Gpu gpu;
  CUdeviceptr memory = Gpu::allocate(4);
  uint32_t *source = pinnedWord(1), *result = pinnedWord(0);
  cuMemcpyHtoDAsync(memory, source, 4, gpu.stream);
  cuMemcpyDtoHAsync(result, memory, 4, gpu.stream);
  *source = 2;
  EXPECT_EQ(*result, 0U);
  EXPECT_EQ(cuStreamQuery(gpu.stream), CUDA_ERROR_NOT_READY);
  while (cuStreamQuery(gpu.stream) != CUDA_SUCCESS) {
  }
  EXPECT_EQ(*result, 2U);
}

TEST(Streams, GiveTheWrongAnswerWithoutAnEvent) {
  Gpu gpu;
  CUstream other = Gpu::newStream();
  CUdeviceptr ordered = Gpu::allocate(4), unordered = Gpu::allocate(4);
  cuMemsetD32Async(ordered, 7, 1, other);
  Gpu::order(other, gpu.stream);
  EXPECT_EQ(gpu.download(ordered, 1), Words{7});

  EXPECT_PASSES_ALONE(cuMemsetD32Async(unordered, 7, 1, other);
                      EXPECT_EQ(gpu.download(unordered, 1), Words{poison}));
  EXPECT_VIOLATION(cuMemsetD32Async(unordered, 7, 1, other); gpu.download(unordered, 1);
                   cuCtxSynchronize(), "stream-race",
                   "cuMemsetD32Async writes.*cuMemcpyDtoHAsync reads");
}

TEST(Streams, AreOrderedByWhatTheHostWaitedFor) {
  Gpu gpu;
  CUstream other = Gpu::newStream();
  CUdeviceptr memory = Gpu::allocate(4);
  cuMemsetD32Async(memory, 7, 1, other);
  cuStreamSynchronize(other);
  EXPECT_EQ(gpu.download(memory, 1), Words{7});
}

TEST(Streams, WaitForTheLegacyStreamOnlyIfBlocking) {
  Gpu gpu;
  CUdeviceptr memory = Gpu::allocate(4);
  EXPECT_VIOLATION(cuMemsetD32(memory, 7, 1); gpu.download(memory, 1);
                   cuCtxSynchronize(), "stream-race", "");
  cuStreamCreate(&gpu.stream, CU_STREAM_DEFAULT);
  cuMemsetD32(memory, 7, 1);
  EXPECT_EQ(gpu.download(memory, 1), Words{7});
}

TEST(Streams, RaceInKernelsOnlyWhereTheyMeet) {
  Gpu gpu, other;
  CUfunction kernel = Gpu::compile(increment);
  CUdeviceptr memory = gpu.upload(Words(64));
  cuCtxSynchronize();
  gpu.launch(kernel, 1, 32, memory);
  other.launch(kernel, 1, 32, memory + 128);
  EXPECT_VIOLATION(other.launch(kernel, 1, 1, memory + 124);
                   cuCtxSynchronize(), "stream-race", "kernel k");
  cuCtxSynchronize();
  EXPECT_EQ(gpu.download(memory, 64), Words(64, 1));
}

TEST(Events, TimeTheWorkBetweenThem) {
  Gpu gpu;
  CUevent start = nullptr, end = nullptr;
  float milliseconds = 0;
  EXPECT_VIOLATION(cuEventCreate(&start, 64), "not-simulated", "flags 64");
  EXPECT_VIOLATION(cuStreamCreate(&gpu.stream, 64), "invalid-value", "flags 64");
  cuEventCreate(&start, CU_EVENT_DEFAULT);
  cuEventCreate(&end, CU_EVENT_DEFAULT);
  cuEventRecord(start, gpu.stream);
  enqueue(gpu.stream, "a pause", [](Memory &) { usleep(5000); });
  cuEventRecord(end, gpu.stream);
  EXPECT_EQ(cuEventElapsedTime(&milliseconds, start, end), CUDA_ERROR_NOT_READY);
  cuEventSynchronize(end);
  EXPECT_EQ(cuEventElapsedTime(&milliseconds, start, end), CUDA_SUCCESS);
  EXPECT_GE(milliseconds, 5);
  EXPECT_VIOLATION(cuEventElapsedTime(&milliseconds, start, Gpu::newEvent()), "invalid-handle",
                   "without timing");
}

/// Exits with the order in which 8 pieces of work on two streams ran, as a bit for each.
[[noreturn]] void exitWithOrder(int seed) {
  setenv("TRAINC_SIM_SEED", std::to_string(seed).c_str(), 1);
  Gpu gpus[2];
  int order = 0;
  for (int piece = 0; piece < 8; ++piece)
    enqueue(gpus[piece % 2].stream, "a piece",
            [&order, piece](Memory &) { order = 2 * order + piece % 2; });
  cuCtxSynchronize();
  _exit(order);
}

TEST(Streams, RunInTheOrderThatTheSeedChooses) {
  std::set<int> orders;
  for (int seed = 0; seed < 6; ++seed) {
    int first = 0;
    auto remember = [&](int status) { return WIFEXITED(first = status); };
    auto isSame = [&](int status) { return status == first; };
    EXPECT_EXIT(exitWithOrder(seed), remember, "");
    EXPECT_EXIT(exitWithOrder(seed), isSame, "");
    orders.insert(first);
  }
  EXPECT_GT(orders.size(), 1U);
}

TEST(Graphs, RunNothingUntilLaunchedAndFreezeTheirArguments) {
  Gpu gpu, branch;
  CUfunction kernel = Gpu::compile(increment);
  CUdeviceptr memory = gpu.upload(Words{0, 0});
  uint32_t *input = pinnedWord(5);
  CUgraphExec graph = gpu.capture([&] {
    gpu.launch(kernel, 1, 1, memory);
    Gpu::order(gpu.stream, branch.stream);
    branch.launch(kernel, 1, 1, memory);
    cuMemcpyHtoDAsync(memory + 4, input, 4, gpu.stream);
    Gpu::order(branch.stream, gpu.stream);
    gpu.launch(kernel, 1, 2, memory);
  });
  EXPECT_EQ(gpu.download(memory, 2), (Words{0, 0}));
  *input = 8;
  cuGraphLaunch(graph, gpu.stream);
  cuGraphLaunch(graph, gpu.stream);
  EXPECT_EQ(gpu.download(memory, 2), (Words{6, 9}));
  EXPECT_VIOLATION(cuMemFree(memory); cuGraphLaunch(graph, gpu.stream);
                   cuCtxSynchronize(), "out-of-bounds", "kernel k");
}

TEST(Graphs, KeepTheRacesOfTheirCapture) {
  Gpu gpu, branch;
  CUdeviceptr memory = Gpu::allocate(4);
  CUgraphExec graph = gpu.capture([&] {
    Gpu::order(gpu.stream, branch.stream);
    cuMemsetD32Async(memory, 1, 1, gpu.stream);
    cuMemsetD32Async(memory, 2, 1, branch.stream);
    Gpu::order(branch.stream, gpu.stream);
  });
  EXPECT_VIOLATION(cuGraphLaunch(graph, gpu.stream); cuCtxSynchronize(), "stream-race", "");
}

TEST(Captures, ForbidAllocatingAndWaiting) {
  Gpu gpu;
  CUdeviceptr memory = Gpu::allocate(4);
  CUevent event = Gpu::newEvent();
  uint32_t pageable = 0;
  gpu.capture([&] {
    cuEventRecord(event, gpu.stream);
    EXPECT_VIOLATION(Gpu::allocate(4), "capture", "cuMemAlloc");
    EXPECT_VIOLATION(cuMemFree(memory), "capture", "cuMemFree");
    EXPECT_VIOLATION(cuStreamSynchronize(gpu.stream), "capture", "cuStreamSynchronize");
    EXPECT_VIOLATION(cuStreamQuery(gpu.stream), "capture", "cuStreamQuery");
    EXPECT_VIOLATION(cuEventQuery(event), "capture", "cuEventQuery");
    EXPECT_VIOLATION(cuCtxSynchronize(), "capture", "whole context");
    EXPECT_VIOLATION(cuMemcpyHtoD(memory, &pageable, 4), "capture", "cuMemcpyHtoD ");
    EXPECT_VIOLATION(cuMemcpyHtoDAsync(memory, &pageable, 4, gpu.stream), "capture", "not pinned");
    EXPECT_VIOLATION(forbidDuringCapture("a first call"), "capture", "a first call");
  });
  EXPECT_VIOLATION(cuStreamWaitEvent(gpu.stream, event, 0), "capture", "has ended");
}

TEST(Captures, BindOtherThreadsOnlyInTheGlobalMode) {
  Gpu gpu;
  auto allocateElsewhere = [] { std::thread([] { Gpu().allocate(4); }).join(); };
  gpu.capture(allocateElsewhere);
  EXPECT_VIOLATION(cuStreamBeginCapture(gpu.stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
                   allocateElsewhere(), "capture", "global mode");
}

TEST(Captures, AreClosedGraphs) {
  Gpu gpu, other;
  CUdeviceptr memory = Gpu::allocate(4);
  auto begin = [](CUstream stream) { cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL); };
  EXPECT_VIOLATION(begin(nullptr), "capture", "legacy");
  EXPECT_VIOLATION(gpu.endCapture(), "capture", "began no capture");
  gpu.capture([&] {
    EXPECT_VIOLATION(begin(gpu.stream), "capture", "already");
    EXPECT_VIOLATION(Gpu::order(other.stream, gpu.stream), "capture", "from outside");
    EXPECT_VIOLATION(begin(other.stream); Gpu::order(other.stream, gpu.stream), "capture", "merge");
    EXPECT_VIOLATION(std::thread([&] {
                       Gpu();
                       gpu.endCapture();
                     }).join(),
                     "capture", "another thread");
    Gpu::order(gpu.stream, other.stream);
    EXPECT_VIOLATION(other.endCapture(), "capture", "began no capture");
    EXPECT_VIOLATION(cuMemsetD32Async(memory, 0, 1, other.stream);
                     gpu.endCapture(), "capture",
                     "cuMemsetD32Async on a branch that has not joined");
  });
}

TEST(Modules, MustSuitTheArchitecture) {
  const std::string fatbin = readFile(TRAINC_SIM_IMAGES "/answer.fatbin");
  auto loadOn = [&](const char *architecture, CUresult status, int64_t cubins) {
    setenv("TRAINC_SIM_ARCH", architecture, 1);
    Gpu gpu;
    EXPECT_EQ(load(fatbin), status);
    EXPECT_EQ(counted("modules.from_cubin"), cubins);
  };
  EXPECT_PASSES_ALONE(loadOn("90", CUDA_SUCCESS, 1));
  EXPECT_PASSES_ALONE(loadOn("100", CUDA_SUCCESS, 0));
  EXPECT_PASSES_ALONE(loadOn("89", CUDA_ERROR_NO_BINARY_FOR_GPU, 0));
}

TEST(Modules, RefuseWhatTheRealDriverRefuses) {
  Gpu gpu;
  EXPECT_EQ(load("no image"), CUDA_ERROR_INVALID_IMAGE);
  EXPECT_EQ(load(ptxOf("", "sm_100")), CUDA_ERROR_NO_BINARY_FOR_GPU);
  EXPECT_EQ(load(".version 9.1 .target sm_90"), CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  ASSERT_EQ(cuModuleLoadData(&module, readFile(TRAINC_SIM_IMAGES "/answer.fatbin").c_str()),
            CUDA_SUCCESS);
  EXPECT_EQ(cuModuleGetFunction(&function, module, "absent"), CUDA_ERROR_NOT_FOUND);
  ASSERT_EQ(cuModuleGetFunction(&function, module, "answer"), CUDA_SUCCESS);
  CUdeviceptr memory = Gpu::allocate(4);
  gpu.launch(function, 1, 1, memory);
  EXPECT_EQ(gpu.download(memory, 1), Words{42});
  EXPECT_VIOLATION(gpu.launch(function, 1, 512, memory), "launch-limit", "up to 256");
  EXPECT_VIOLATION(cuModuleUnload(module);
                   gpu.launch(function, 1, 1, memory), "invalid-handle", "");
}

TEST(Launches, HaveLimits) {
  Gpu gpu;
  CUfunction kernel = Gpu::compile("st.shared.u32 [dynamic+65532], %t;");
  CUdeviceptr memory = Gpu::allocate(8);
  void *parameters[] = {&memory, &memory, &memory};
  auto launch = [&](unsigned rows, unsigned threads, unsigned sharedBytes) {
    cuLaunchKernel(kernel, 1, rows, 1, threads, 1, 1, sharedBytes, gpu.stream, parameters, nullptr);
    cuStreamSynchronize(gpu.stream);
  };
  EXPECT_VIOLATION(launch(65536, 1, 0), "launch-limit", "65536 blocks along y");
  EXPECT_VIOLATION(launch(0, 1, 0), "launch-limit", "0 blocks");
  EXPECT_VIOLATION(launch(1, 513, 0), "launch-limit", "up to 512");
  EXPECT_VIOLATION(launch(1, 1, 65536), "launch-limit", "opted in to 49152");
  auto optIn = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  EXPECT_EQ(cuFuncSetAttribute(kernel, optIn, 228 << 10), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuFuncSetAttribute(kernel, optIn, 65536), CUDA_SUCCESS);
  launch(1, 1, 65536);
  EXPECT_VIOLATION(launch(1, 1, 65532), "out-of-bounds", "shared memory");
  EXPECT_VIOLATION(Gpu::compile(".shared .b8 s[49153];"), "launch-limit", "49153 bytes");
  EXPECT_VIOLATION(parameters[2] = nullptr; launch(1, 1, 0), "parameters", "parameter 2 of 3");
  EXPECT_VIOLATION(parameters[0] = reinterpret_cast<void *>(memory);
                   launch(1, 1, 0), "parameters", "a device address");
}

TEST(Report, CountsCallsAndBytes) {
  auto check = [] {
    std::string folder = testing::TempDir() + "trainc-report-XXXXXX";
    setenv("TRAINC_SIM_REPORT", mkdtemp(folder.data()), 1);
    Gpu gpu;
    cuMemFree(Gpu::allocate(100));
    gpu.launch(Gpu::compile(""), 1, 1, gpu.upload(Words(5)));
    cuDevicePrimaryCtxRelease(0);
    unsetenv("TRAINC_SIM_REPORT");
    std::string path = folder + "/" + std::to_string(getpid()) + ".json", report = readFile(path);
    unlink(path.c_str());
    rmdir(folder.c_str());
    for (const char *entry : {R"("version": 1,)", R"("cuMemAlloc": 2,)", R"("bytes.peak": 100,)",
                              R"("bytes.to_device": 20,)", R"("kernels.run": 1,)"})
      EXPECT_NE(report.find(entry), std::string::npos) << entry << report;
  };
  EXPECT_PASSES_ALONE(check());
}

} // namespace
} // namespace trainc::simulator
