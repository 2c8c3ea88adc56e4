#include "test/simulator/driver/Image.h"

#include "test/simulator/Device.h"

#include <cstring>

namespace trainc::simulator {
namespace {

constexpr std::string_view fatbinMagic = "\x50\xED\x55\xBA";
constexpr std::string_view elfMagic = "\177ELF";

struct FatbinHeader {
  uint32_t magic;
  uint16_t version;
  uint16_t headerBytes;
  uint64_t contentBytes;
};

struct PartHeader {
  enum Kind : uint16_t { Ptx = 1, Cubin = 2 } kind;
  uint16_t version;
  uint32_t headerBytes;
  uint64_t contentBytes;
  uint32_t compressedBytes;
  uint32_t unused[2];
  uint32_t architecture;
};

template <typename T>
T load(const char *bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

bool startsWith(const char *bytes, std::string_view magic) {
  return std::string_view(bytes, strnlen(bytes, magic.size())) == magic;
}

Image readFatbin(const char *bytes) {
  auto header = load<FatbinHeader>(bytes);
  std::string_view rest(bytes + header.headerBytes, header.contentBytes);
  const auto device = uint32_t(architecture());
  Image image;
  uint32_t ptxArchitecture = 0;
  while (!rest.empty()) {
    auto part = rest.size() < sizeof(PartHeader) ? PartHeader() : load<PartHeader>(&rest.front());
    if (part.headerBytes < sizeof part || part.headerBytes > rest.size() ||
        part.contentBytes > rest.size() - part.headerBytes)
      return {CUDA_ERROR_INVALID_IMAGE};
    std::string_view content = rest.substr(part.headerBytes, part.contentBytes);
    rest.remove_prefix(part.headerBytes + part.contentBytes);
    if (part.architecture > device)
      continue;
    if (part.compressedBytes)
      violation("not-simulated", "the fatbin is compressed; make it with --compress=false");
    if (part.kind == PartHeader::Cubin && !content.starts_with(elfMagic))
      return {CUDA_ERROR_INVALID_IMAGE};
    if (part.kind == PartHeader::Cubin && part.architecture / 10 == device / 10)
      image.hasCubinForDevice = true;
    if (part.kind == PartHeader::Ptx && part.architecture > ptxArchitecture) {
      ptxArchitecture = part.architecture;
      image.ptx = content.substr(0, content.find('\0'));
    }
  }
  if (image.ptx.empty() && image.hasCubinForDevice)
    violation("not-simulated", "the fatbin has no PTX, and the simulator runs no machine code");
  return image.ptx.empty() ? Image{CUDA_ERROR_NO_BINARY_FOR_GPU} : image;
}

} // namespace

Image readImage(const void *image) {
  const char *bytes = static_cast<const char *>(image);
  if (startsWith(bytes, fatbinMagic))
    return readFatbin(bytes);
  if (startsWith(bytes, elfMagic))
    violation("not-simulated", "the image is a cubin, and the simulator runs no machine code");
  if (!std::strstr(bytes, ".version"))
    return {CUDA_ERROR_INVALID_IMAGE};
  return {.ptx = bytes};
}

} // namespace trainc::simulator
