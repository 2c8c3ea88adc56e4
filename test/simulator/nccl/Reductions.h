// The arithmetic of collectives.
#pragma once

#include <nccl.h>

#include <cstddef>
#include <span>
#include <string_view>

namespace trainc::simulator::nccl {

size_t bytesOf(ncclDataType_t type);
std::string_view nameOf(ncclDataType_t type);
std::string_view nameOf(ncclRedOp_t reduction);

/// Takes the terms in the order in which a ring that ends at rank `last` would, and rounds to the
/// type at each step. So a sum depends on where it lands and on the number of ranks, as with NCCL.
void reduce(ncclDataType_t type, ncclRedOp_t reduction, std::span<const std::byte *const> terms,
            int last, size_t count, std::byte *result);

} // namespace trainc::simulator::nccl
