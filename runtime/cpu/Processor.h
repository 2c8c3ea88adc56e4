// What this machine's processor can do.
#pragma once

#include <string_view>

namespace trainc::runtime {

/// `avx512_bf16`, `avx512` or `avx2`; empty where the processor has none of them.
std::string_view hostCpuArch();

/// What `--cpu_arch auto` means: the quickest of those that the processor has.
std::string_view quickestCpuArch();

/// Throws a `RunError` unless a processor of the kind `host` can run code built for `program`.
void requireCpuArch(std::string_view program, std::string_view host = hostCpuArch());

} // namespace trainc::runtime
