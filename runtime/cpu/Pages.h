#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace trainc::runtime {

/// Zeroed memory, on huge pages where the system allows. A page is resident once it is touched.
class Pages {
public:
  static constexpr int64_t hugePageBytes = int64_t{2} << 20;

  /// `purpose` names the memory in the error if there is too little.
  Pages(int64_t bytes, std::string_view purpose);
  Pages(const Pages &) = delete;
  Pages &operator=(const Pages &) = delete;
  ~Pages();

  /// Aligned to a huge page.
  std::byte *data() const { return start; }

private:
  size_t mappedBytes;
  void *mapping;
  std::byte *start;
};

} // namespace trainc::runtime
