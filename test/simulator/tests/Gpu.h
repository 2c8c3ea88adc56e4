// What the simulator's own tests share.
#pragma once

#include "test/simulator/Device.h"

#include <gtest/gtest.h>

#include <cstring>
#include <string>
#include <vector>

/// The statement runs in a fresh process, which repeats the test up to here.
#define EXPECT_VIOLATION(statement, rule, detail)                                                  \
  EXPECT_EXIT(statement, testing::ExitedWithCode(trainc::simulator::violationStatus),              \
              "violation \\[" rule "\\]: .*" detail)

/// For checks that need a fresh process, as the simulator reads its environment once.
#define EXPECT_PASSES_ALONE(statement)                                                             \
  EXPECT_EXIT(                                                                                     \
      {                                                                                            \
        statement;                                                                                 \
        trainc::simulator::exitWithVerdict();                                                      \
      },                                                                                           \
      testing::ExitedWithCode(0), "")

namespace trainc::simulator {

/// Prints the failures of the present test, and exits with 1 if there are any.
[[noreturn]] void exitWithVerdict();

std::string readFile(const std::string &path);

/// Wraps the body of a kernel `k(a, b, c)`. It finds the pointers in %a, %b and %c, and its
/// thread's number in the block and in the grid in %t and %i. %ai, %bi and %ci point at word %i.
std::string ptxOf(const std::string &body, const std::string &target = "sm_90");

/// A device's context, made current, with one stream.
class Gpu {
public:
  explicit Gpu(int ordinal = 0);

  static CUstream newStream();
  static CUevent newEvent();
  static void order(CUstream earlier, CUstream later);
  static CUdeviceptr allocate(size_t bytes);
  static CUfunction compile(const std::string &body);

  template <typename T>
  CUdeviceptr upload(const std::vector<T> &values) const {
    CUdeviceptr address = allocate(values.size() * sizeof(T));
    cuMemcpyHtoDAsync(address, values.data(), values.size() * sizeof(T), stream);
    return address;
  }

  template <typename T = uint32_t>
  std::vector<T> download(CUdeviceptr address, size_t count) const {
    std::vector<T> values(count);
    cuMemcpyDtoHAsync(values.data(), address, count * sizeof(T), stream);
    return values;
  }

  void launch(CUfunction kernel, unsigned blocks, unsigned threads, CUdeviceptr a,
              CUdeviceptr b = 0, CUdeviceptr c = 0) const;

  template <typename F>
  CUgraphExec capture(F enqueue) const {
    cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
    enqueue();
    return endCapture();
  }
  CUgraphExec endCapture() const;

  CUstream stream = nullptr;
};

using Words = std::vector<uint32_t>;

} // namespace trainc::simulator
