// What the runtime's tests share.
#pragma once

#include "runtime/files/MappedFile.h"
#include "runtime/files/Safetensors.h"
#include "runtime/files/TemporaryFolder.h"
#include "runtime/options/BuildOptions.h"
#include "runtime/options/CommandLine.h"
#include "runtime/support/Error.h"

#include <gmock/gmock.h>

#include <fstream>

namespace trainc::runtime {

/// Matches a text that holds every one of `parts`.
template <typename... Parts>
auto mentions(const Parts &...parts) {
  return testing::AllOf(testing::HasSubstr(parts)...);
}

/// The message of the `Error` that `action` throws.
template <typename Error = InputError>
std::string errorOf(const std::function<void()> &action) {
  try {
    action();
  } catch (const Error &error) {
    return error.what();
  }
  return "(no error)";
}

inline std::string messagesOf(const std::function<void()> &action) {
  testing::internal::CaptureStderr();
  try {
    action();
  } catch (...) {
    testing::internal::GetCapturedStderr();
    throw;
  }
  return testing::internal::GetCapturedStderr();
}

/// Flags, separated by spaces.
inline Options optionsOf(std::string_view flags) {
  return parseCommandLine(split(flags, ' ')).options;
}

/// What a binary finds in its manifest.
inline Options buildWith(const Options &given) {
  return deserializeOptions(serializeOptions(resolveBuildOptions(given)));
}

template <typename T>
std::string bytesOf(const std::vector<T> &values) {
  return {reinterpret_cast<const char *>(values.data()), values.size() * sizeof(T)};
}

inline std::string contentsOf(const std::string &path) {
  return std::string(MappedFile(path).text());
}

struct TestTensor {
  std::string name;
  StoredType type;
  std::vector<int64_t> shape;
  std::string bytes;
};

/// Gives each test a folder of its own.
class FolderTest : public testing::Test {
protected:
  std::string pathOf(const std::string &name) const { return folder.path() / name; }

  std::string writeFile(const std::string &name, std::string_view contents) const {
    std::filesystem::create_directories((folder.path() / name).parent_path());
    std::ofstream(pathOf(name), std::ios::binary) << contents;
    return pathOf(name);
  }

  std::string writeTensors(const std::string &name, const std::vector<TestTensor> &tensors) const {
    std::vector<TensorToWrite> entries;
    entries.reserve(tensors.size());
    for (const TestTensor &tensor : tensors)
      entries.push_back({tensor.name, tensor.type, tensor.shape,
                         [&] { return std::as_bytes(std::span(tensor.bytes)); }});
    writeSafetensors(pathOf(name), entries);
    return pathOf(name);
  }

  TemporaryFolder folder;
};

} // namespace trainc::runtime
