#include "runtime/files/CacheFolder.h"

#include "runtime/support/Error.h"

namespace fs = std::filesystem;

namespace trainc::runtime {

fs::path cacheFolder() {
  auto variable = [](const char *name) {
    const char *value = std::getenv(name);
    return fs::path(value ? value : "");
  };
  if (fs::path folder = variable("TRAINC_CACHE_DIR"); !folder.empty())
    return folder;
  if (fs::path folder = variable("XDG_CACHE_HOME"); !folder.empty())
    return folder / "trainc";
  if (fs::path folder = variable("HOME"); !folder.empty())
    return folder / ".cache/trainc";
  throw InputError("there is no folder for the cache; set TRAINC_CACHE_DIR or HOME");
}

} // namespace trainc::runtime
