#include "test/simulator/tests/Gpu.h"

#include <cstdio>
#include <fstream>
#include <iterator>

namespace trainc::simulator {

void exitWithVerdict() {
  const testing::TestResult &result =
      *testing::UnitTest::GetInstance()->current_test_info()->result();
  for (int index = 0; index < result.total_part_count(); ++index) {
    const testing::TestPartResult &part = result.GetTestPartResult(index);
    std::fprintf(stderr, "line %d: %s\n", part.line_number(), part.message());
  }
  std::exit(result.Failed());
}

std::string readFile(const std::string &path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

std::string ptxOf(const std::string &body, const std::string &target) {
  return ".version 8.8\n.target " + target + R"(
    .address_size 64
    .extern .shared .align 4 .b8 dynamic[];
    .global .align 4 .b8 table[8] = {1, 0, 0, 0, 2};
    .func (.param .b32 result) twice(.param .b32 x) {
      .reg .b32 %x;
      ld.param.b32 %x, [x];
      add.s32 %x, %x, %x;
      st.param.b32 [result], %x;
      ret;
    }
    .visible .entry k(.param .u64 a, .param .u64 b, .param .u64 c) .maxntid 512 {
      .reg .pred %p<4>;
      .reg .b16 %h<4>;
      .reg .b32 %r<12>, %t, %i;
      .reg .b64 %d<4>, %a, %b, %c, %ai, %bi, %ci;
      ld.param.u64 %a, [a];
      ld.param.u64 %b, [b];
      ld.param.u64 %c, [c];
      mov.u32 %t, %tid.x;
      mov.u32 %r0, %ctaid.x;
      mov.u32 %r1, %ntid.x;
      mad.lo.u32 %i, %r0, %r1, %t;
      mad.wide.u32 %ai, %i, 4, %a;
      mad.wide.u32 %bi, %i, 4, %b;
      mad.wide.u32 %ci, %i, 4, %c;
      )" +
         body + "\nret;\n}\n";
}

Gpu::Gpu(int ordinal) {
  CUcontext context = nullptr;
  EXPECT_EQ(cuInit(0), CUDA_SUCCESS);
  cuDevicePrimaryCtxRetain(&context, ordinal);
  cuCtxSetCurrent(context);
  stream = newStream();
}

CUstream Gpu::newStream() {
  CUstream created = nullptr;
  cuStreamCreate(&created, CU_STREAM_NON_BLOCKING);
  return created;
}

CUevent Gpu::newEvent() {
  CUevent event = nullptr;
  cuEventCreate(&event, CU_EVENT_DISABLE_TIMING);
  return event;
}

void Gpu::order(CUstream earlier, CUstream later) {
  CUevent event = newEvent();
  cuEventRecord(event, earlier);
  cuStreamWaitEvent(later, event, 0);
  cuEventDestroy(event);
}

CUdeviceptr Gpu::allocate(size_t bytes) {
  CUdeviceptr address = 0;
  EXPECT_EQ(cuMemAlloc(&address, bytes), CUDA_SUCCESS);
  return address;
}

CUfunction Gpu::compile(const std::string &body) {
  CUmodule module = nullptr;
  CUfunction kernel = nullptr;
  EXPECT_EQ(cuModuleLoadData(&module, ptxOf(body).c_str()), CUDA_SUCCESS);
  EXPECT_EQ(cuModuleGetFunction(&kernel, module, "k"), CUDA_SUCCESS);
  return kernel;
}

void Gpu::launch(CUfunction kernel, unsigned blocks, unsigned threads, CUdeviceptr a, CUdeviceptr b,
                 CUdeviceptr c) const {
  void *parameters[] = {&a, &b, &c};
  cuLaunchKernel(kernel, blocks, 1, 1, threads, 1, 1, 0, stream, parameters, nullptr);
}

CUgraphExec Gpu::endCapture() const {
  CUgraph graph = nullptr;
  CUgraphExec executable = nullptr;
  cuStreamEndCapture(stream, &graph);
  cuGraphInstantiate(&executable, graph, 0);
  cuGraphDestroy(graph);
  return executable;
}

} // namespace trainc::simulator

int main(int argc, char **argv) {
  // The driver does not survive a fork.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
