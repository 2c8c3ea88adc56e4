#include "runtime/data/TokenCache.h"

#include "runtime/files/AtomicFile.h"
#include "runtime/files/CacheFolder.h"
#include "runtime/files/Checksum.h"
#include "runtime/files/TemporaryFolder.h"
#include "runtime/support/Console.h"
#include "runtime/support/Error.h"

#include <array>
#include <cstring>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

namespace fs = std::filesystem;

namespace trainc::runtime {
namespace {

/// Changes with the layout, and with the ids that any text gets.
constexpr int formatVersion = 1;

struct Footer {
  /// A checksum of the version, and of the data file's size and times.
  std::array<char, 16> stamp{};
  int64_t values = 0;
  int64_t records = 0;
  RecordCounts counts;

  /// The records are aligned.
  int64_t recordsOffset() const { return (values + values % 2) * int64_t{sizeof(TokenId)}; }
  int64_t fileSize() const {
    return recordsOffset() + records * int64_t{sizeof(Record)} + int64_t{sizeof(Footer)};
  }
};

std::string stampOf(const std::string &path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0)
    throw InputError("cannot read ", path, ": ", systemError());
  return Checksum::of(
      join(std::array{int64_t{formatVersion}, status.st_size, static_cast<int64_t>(status.st_ino),
                      status.st_mtim.tv_sec, status.st_mtim.tv_nsec, status.st_ctim.tv_sec,
                      status.st_ctim.tv_nsec}));
}

std::string keyOf(const std::string &path, DataFormat format, const TextSettings &settings) {
  TextList parts = {fs::canonical(path), concat(static_cast<int>(format)),
                    settings.textField ? "field " + *settings.textField : ""};
  for (const auto &[name, contents] : settings.origin.files)
    parts.push_back(name + Checksum::of(contents));
  return Checksum::of(join(parts, "\n"));
}

/// Only saves work: where locks do not hold, each process writes the same file, atomically.
class Lock {
public:
  /// Throws an `InputError` if the folder cannot be written.
  explicit Lock(const fs::path &path) {
    std::error_code seenBelow;
    fs::create_directories(path.parent_path(), seenBelow);
    descriptor = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (descriptor < 0)
      throw InputError("cannot write ", path.string(), ": ", systemError());
    flock(descriptor, LOCK_EX);
  }
  Lock(const Lock &) = delete;
  Lock &operator=(const Lock &) = delete;
  ~Lock() { close(descriptor); }

private:
  int descriptor = -1;
};

/// Holds the records on disk until the values have all been written.
class Spool {
public:
  void add(std::span<const Record> records) {
    if (!file ||
        std::fwrite(records.data(), sizeof(Record), records.size(), file.get()) != records.size() ||
        std::fflush(file.get()) != 0)
      throw RunError("cannot write a temporary file: ", systemError());
  }

  void copyTo(AtomicFile &target) {
    // This writes what is still buffered.
    if (std::fseek(file.get(), 0, SEEK_SET) != 0)
      throw RunError("cannot write a temporary file: ", systemError());
    std::string buffer(1 << 16, '\0');
    while (size_t size = std::fread(buffer.data(), 1, buffer.size(), file.get()))
      target.write(std::string_view(buffer).substr(0, size));
  }

private:
  std::unique_ptr<FILE, decltype(&fclose)> file{std::tmpfile(), fclose};
};

void writeCache(const std::string &target, const std::string &stamp, const MappedFile &data,
                DataFormat format, const TextSettings &settings) {
  AtomicFile file(target);
  Spool spool;
  Footer footer;
  stamp.copy(footer.stamp.data(), footer.stamp.size());
  tokenise(data, format, settings, [&](TokenChunk &chunk) {
    for (Record &record : chunk.records)
      record.offset += footer.values;
    file.write(std::as_bytes(std::span(chunk.values)));
    if (!chunk.records.empty())
      spool.add(chunk.records);
    footer.values += std::ssize(chunk.values);
    footer.records += std::ssize(chunk.records);
    footer.counts.tokenised += chunk.counts.tokenised;
    footer.counts.fromTextField += chunk.counts.fromTextField;
    footer.counts.empty += chunk.counts.empty;
  });
  file.write(std::string(footer.recordsOffset() - footer.values * sizeof(TokenId), '\0'));
  if (footer.records > 0)
    spool.copyTo(file);
  file.write(std::as_bytes(std::span(&footer, 1)));
  file.commit();
}

} // namespace

std::shared_ptr<const TokenCache> TokenCache::find(const std::string &path,
                                                   const std::string &stamp) {
  if (access(path.c_str(), R_OK) != 0)
    return nullptr;
  std::shared_ptr<TokenCache> cache(new TokenCache(path));
  std::span bytes = cache->bytes();
  Footer footer;
  if (bytes.size() >= sizeof footer)
    std::memcpy(&footer, bytes.last(sizeof footer).data(), sizeof footer);
  if (std::string_view(footer.stamp.data(), footer.stamp.size()) != stamp ||
      footer.fileSize() != std::ssize(bytes))
    return nullptr;
  cache->storedValues = {reinterpret_cast<const TokenId *>(bytes.data()),
                         static_cast<size_t>(footer.values)};
  cache->storedRecords = {reinterpret_cast<const Record *>(bytes.data() + footer.recordsOffset()),
                          static_cast<size_t>(footer.records)};
  cache->storedCounts = footer.counts;
  return cache;
}

std::shared_ptr<const TokenCache> TokenCache::open(const std::string &path, DataFormat format,
                                                   const TextSettings &settings) {
  std::string stamp = stampOf(path);
  std::string key = keyOf(path, format, settings);
  std::string target;
  std::optional<Lock> lock;
  std::optional<TemporaryFolder> standIn;
  try {
    target = cacheFolder() / "tokens" / key;
    if (auto cache = find(target, stamp))
      return cache;
    lock.emplace(target + ".lock");
  } catch (const InputError &error) {
    note("the tokens of ", path, " are not kept for another run: ", error.what());
    target = standIn.emplace().path() / key;
  }
  if (auto cache = find(target, stamp))
    return cache;

  printMessage("tokenising " + path);
  writeCache(target, stamp, MappedFile(path), format, settings);
  std::shared_ptr<const TokenCache> cache = find(target, stamp);
  if (!cache || stampOf(path) != stamp)
    throw RunError(path, " changed while it was being read");
  return cache;
}

} // namespace trainc::runtime
