// What NVIDIA's own libraries can confirm without a GPU.
#include "runtime/cuda/Attentions.h"
#include "runtime/cuda/Collectives.h"
#include "runtime/cuda/Matmuls.h"
#include "test/runtime/Support.h"

namespace trainc::runtime::cuda {
namespace {

TEST(CudaLibraries, ExportEveryFunctionThatIsCalled) {
  EXPECT_NO_THROW(Driver{TRAINC_CUDA_STUB});
  EXPECT_NO_THROW(CublasLt{});
  EXPECT_NO_THROW(Cudnn{});
  EXPECT_NO_THROW(Nvrtc{});
  EXPECT_NO_THROW(Nccl{});
}

TEST(CudaLibraries, AMissingOneIsNamedWithItsRemedy) {
  auto failureOf = [](const std::function<void()> &open) { return errorOf<RunError>(open); };
  EXPECT_THAT(failureOf([] { Driver("libabsent.so"); }), mentions("NVIDIA driver", "580"));
  EXPECT_THAT(failureOf([] { CublasLt("libabsent.so"); }), mentions("cuBLASLt", "nvidia-cublas"));
  EXPECT_THAT(failureOf([] { Cudnn("libabsent.so"); }), mentions("cuDNN", "nvidia-cudnn-cu13"));
  EXPECT_THAT(failureOf([] { Nccl("libabsent.so"); }), mentions("NCCL", "libabsent.so"));
  EXPECT_THAT(failureOf([] { Nccl("libm.so.6"); }), mentions("lacks nccl", "nvidia-nccl-cu13"));
}

using LibraryFolders = FolderTest;

TEST_F(LibraryFolders, IncludeTheWheelsOfAPythonEnvironment) {
  std::string wheel = "lib/python3.12/site-packages/nvidia/nccl/lib";
  std::filesystem::create_directories(pathOf(wheel));
  std::filesystem::create_symlink(TRAINC_CUDA_STUB, pathOf(wheel + "/libinwheel.so"));
  setenv("VIRTUAL_ENV", pathOf(".").c_str(), /*replace=*/1);
  EXPECT_THAT(Driver("libinwheel.so").path(), mentions(wheel));
  unsetenv("VIRTUAL_ENV");
}

/// cuDNN finds engines for a GPU that is only described to it.
class RealCudnn : public testing::Test {
protected:
  RealCudnn() { AttentionGraph::useLibrary(cudnn.handle()); }

  /// Llama's, with the heads of a position side by side.
  static Attention groupedAttention(bool backward, int64_t positions, int64_t width) {
    auto stridesOf = [&](int64_t heads) {
      return HeadStrides{positions * heads * width, heads * width, width};
    };
    HeadStrides all = stridesOf(8);
    HeadStrides shared = stridesOf(2);
    return {.backward = backward,
            .examples = 3,
            .heads = 8,
            .keyHeads = 2,
            .queries = positions,
            .keys = positions,
            .width = width,
            .valueWidth = width,
            .scale = 0.125,
            .causal = true,
            .strides = backward ? std::vector{all, shared, shared, all, all, all, shared, shared}
                                : std::vector{all, shared, shared, all}};
  }

  /// Why there is no engine; empty if there is one.
  static std::string obstacleTo(const Attention &attention, int64_t arch, bool deterministic) {
    bool hasLargeBlocks = arch == 90 || arch == 100;
    int64_t sharedKiB = hasLargeBlocks ? 227 : arch == 80 ? 163 : 99;
    std::string properties = concat(R"({"deviceVer": )", arch * 10, commonProperties,
                                    R"("maxSharedMemoryPerBlockOptin": )", sharedKiB << 10, '}');
    try {
      AttentionGraph graph(attention, {nullptr, arch, deterministic, properties});
      return "";
    } catch (const AttentionGraph::NoEngine &error) {
      return error.what();
    }
  }

private:
  static constexpr std::string_view commonProperties = R"(,
    "deviceName": "GPU", "driverVer": 13000, "cudaDeviceId": 0, "pciDeviceId": 0, "isTccDriver": 0,
    "supportCoopLaunch": 1, "multiProcessorCount": 132, "warpSize": 32, "maxCtasPerSM": 32,
    "maxThreadsPerBlock": 1024, "maxThreadsPerSM": 2048,
    "maxBlockSize": [1024, 1024, 64], "maxGridSize": [2147483647, 65535, 65535],
    "regsPerBlock": 65536, "maxRegistersPerSM": 65536, "maxSharedMemoryPerBlock": 49152,
    "reservedSharedMemoryPerBlock": 1024, "oversizedSharedMemoryPerBlock": 0,
    "totalGlobalMem": 85029158912, "l2CacheSize": 52428800,
    "smClockRateKHz": 1980000, "memClockRateKHz": 2619000,)";

  /// cuDNN wants a driver to be there, though it asks it nothing.
  Driver stub{TRAINC_CUDA_STUB};
  Cudnn cudnn;
  Nvrtc nvrtc;
};

TEST_F(RealCudnn, HasEnginesOnEachArchitecture) {
  for (int64_t arch : {80, 89, 90, 100, 120}) {
    for (bool backward : {false, true}) {
      SCOPED_TRACE(concat("sm_", arch, backward ? " backward" : " forward"));
      Attention attention = groupedAttention(backward, 282, 64);
      EXPECT_EQ(obstacleTo(attention, arch, /*deterministic=*/false), "");
      EXPECT_EQ(obstacleTo(attention, arch, /*deterministic=*/true), "");
      attention.before = 100;
      EXPECT_EQ(obstacleTo(attention, arch, /*deterministic=*/false), "");
      attention = groupedAttention(backward, 8192, 128);
      attention.type = ElementType::F16;
      attention.causal = false;
      EXPECT_EQ(obstacleTo(attention, arch, /*deterministic=*/false), "");
    }
  }
}

TEST_F(RealCudnn, SaysWhyItHasNoEngine) {
  EXPECT_THAT(obstacleTo(groupedAttention(/*backward=*/true, 128, 512), 90, false),
              mentions("256"));
}

} // namespace
} // namespace trainc::runtime::cuda
