#include "runtime/cpu/Processor.h"

#include "runtime/support/Error.h"

#include <algorithm>
#include <array>

namespace trainc::runtime {

std::string_view hostCpuArch() {
  // These also ask whether the operating system saves the registers.
  if (!(__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
        __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2")))
    return {};
  bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512dq") &&
                __builtin_cpu_supports("avx512vl");
  if (!avx512)
    return "avx2";
  return __builtin_cpu_supports("avx512bf16") ? "avx512_bf16" : "avx512";
}

std::string_view quickestCpuArch() {
  // The bf16 dot products run at twice the rate of f32 multiply-adds on AMD's processors, and at
  // half of it on Intel's Sapphire Rapids.
  std::string_view widest = hostCpuArch();
  return widest == "avx512_bf16" && !__builtin_cpu_is("amd") ? "avx512" : widest;
}

void requireCpuArch(std::string_view program, std::string_view host) {
  if (host.empty())
    throw RunError("this processor lacks AVX2 and FMA (x86-64-v3), the least that trainc needs");
  // Each has the instructions of those before it.
  constexpr std::array<std::string_view, 3> archs = {"avx2", "avx512", "avx512_bf16"};
  if (std::ranges::find(archs, program) > std::ranges::find(archs, host))
    throw RunError("this program was built for AVX-512", program == "avx512" ? "" : " with bf16",
                   " (--cpu_arch ", program,
                   "), which this processor lacks; rebuild it with --cpu_arch ", host);
}

} // namespace trainc::runtime
