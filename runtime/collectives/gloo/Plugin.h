// The interface of the small shared library that calls Gloo. That uses the system's C++ library and
// a binary has its own, so only plain types cross, and no exception.
#pragma once

#include <cstddef>
#include <cstdint>

namespace trainc::runtime {

/// Connections to some members of a group. Each call returns null, or the text of its error, which
/// is valid until the next call.
class GlooPlugin {
public:
  static constexpr size_t longestAddress = 192;

  /// The memory that messages to a peer come from, or that its messages go to.
  struct Region {
    void *start;
    size_t bytes;
  };

  /// Binds to `interface`, or to `host` if that is empty. Closes any earlier connections.
  virtual const char *open(const char *host, const char *interface, int member, int members,
                           int64_t connectMilliseconds) noexcept = 0;
  /// Fills `address`, which has `longestAddress` bytes, with what the peer connects to.
  virtual const char *listen(int peer, char *address, size_t *addressBytes) noexcept = 0;
  virtual const char *connect(int peer, const char *address, size_t addressBytes, Region outgoing,
                              Region incoming) noexcept = 0;

  /// Begins to send `bytes` from `offset` in the outgoing region, and to receive as many.
  virtual const char *start(int peer, size_t offset, size_t bytes) noexcept = 0;
  virtual const char *finish(int peer, int64_t milliseconds) noexcept = 0;

  virtual void destroy() noexcept = 0;

protected:
  ~GlooPlugin() = default;
};

} // namespace trainc::runtime

extern "C" trainc::runtime::GlooPlugin *traincCreateGlooPlugin();
