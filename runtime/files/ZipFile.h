// A ZIP file whose entries are read in place.
#pragma once

#include "runtime/files/MappedFile.h"

#include <cstdint>
#include <map>

namespace trainc::runtime {

class ZipFile : public MappedFile {
public:
  struct Entry {
    /// As they are stored.
    std::string_view bytes;
    uint32_t crc = 0;
    bool isCompressed = false;
  };

  /// Takes ZIP64 too. Throws an `InputError` if the directory is damaged.
  explicit ZipFile(std::string path);

  const std::map<std::string_view, Entry> &entries() const { return directory; }

private:
  std::string_view range(uint64_t offset, uint64_t size) const;
  uint64_t number(uint64_t offset, uint64_t size) const;
  void expect(uint64_t offset, std::string_view signature) const;
  /// Gives the offset of the next record.
  uint64_t readRecord(uint64_t offset);

  std::map<std::string_view, Entry> directory;
};

} // namespace trainc::runtime
