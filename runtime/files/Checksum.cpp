#include "runtime/files/Checksum.h"

#include "runtime/files/MappedFile.h"
#include "runtime/support/Text.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <iomanip>

namespace trainc::runtime {

struct Checksum::State {
  XXH3_state_t hash;
};

Checksum::Checksum() : state(std::make_unique<State>()) { XXH3_64bits_reset(&state->hash); }

Checksum::~Checksum() = default;

void Checksum::add(std::span<const std::byte> bytes) {
  XXH3_64bits_update(&state->hash, bytes.data(), bytes.size());
}

std::string Checksum::hex() const {
  return concat(std::hex, std::setfill('0'), std::setw(16), XXH3_64bits_digest(&state->hash));
}

std::string Checksum::of(std::string_view bytes) {
  Checksum checksum;
  checksum.add(std::as_bytes(std::span(bytes)));
  return checksum.hex();
}

std::string sampleChecksum(const std::string &path) {
  constexpr size_t pieces = 64;
  constexpr size_t pieceBytes = 256 << 10;
  MappedFile file(path);
  size_t size = file.bytes().size();
  Checksum checksum;
  checksum.add(std::as_bytes(std::span(&size, 1)));
  for (size_t at = 0; at < size; at += std::max(pieceBytes, size / pieces + 1)) {
    checksum.add(file.bytes().subspan(at, std::min(pieceBytes, size - at)));
    file.releasePages();
  }
  return checksum.hex();
}

} // namespace trainc::runtime
