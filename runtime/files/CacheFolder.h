#pragma once

#include <filesystem>

namespace trainc::runtime {

/// `TRAINC_CACHE_DIR`, else `trainc` in the user's cache folder. Throws an `InputError` if the
/// environment names none.
std::filesystem::path cacheFolder();

} // namespace trainc::runtime
