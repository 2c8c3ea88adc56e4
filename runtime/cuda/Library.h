// NVIDIA's libraries are opened at run time, so that a binary starts on a machine without them.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace trainc::runtime::cuda {

/// Where a library may be that the dynamic linker does not find: toolkits and Python's wheels.
std::vector<std::string> usualLibraryFolders();

/// An open library. It is never closed, as its threads may outlive every object of ours.
class Library {
public:
  /// Throws a `RunError` that names `title` and gives `remedy`, if `soname` is nowhere.
  Library(std::string_view title, const std::string &soname, std::string_view remedy);
  Library(const Library &) = delete;
  Library &operator=(const Library &) = delete;
  virtual ~Library() = default;

  void *handle() const { return opened; }
  /// What `dlopen` was given.
  const std::string &path() const { return openedPath; }
  void *find(const char *symbol) const;

  virtual std::string describe(int status) const;
  [[noreturn]] void fail(std::string_view function, int status) const;
  /// Throws for a library that is there but will not do.
  [[noreturn]] void refuse(std::string_view why) const;

private:
  std::string title;
  std::string remedy;
  std::string openedPath;
  void *opened = nullptr;
};

template <typename Signature>
class Function;

template <typename Result, typename... Parameters>
class Function<Result(Parameters...)> {
public:
  Function(const Library &library, const char *name)
      : library(library), name(name),
        pointer(reinterpret_cast<Result (*)(Parameters...)>(library.find(name))) {}

  /// Throws a `RunError` for any status but zero, which is success in every library.
  void operator()(Parameters... arguments) const { check(pointer(arguments...)); }

  Result unchecked(Parameters... arguments) const { return pointer(arguments...); }

  void check(Result status) const {
    if (status != Result{})
      library.fail(name, static_cast<int>(status));
  }

private:
  const Library &library;
  const char *name;
  Result (*pointer)(Parameters...);
};

/// Declares a member of a `Library`. The symbol and the type are both taken after the header's
/// macros have been expanded: a bare `cuMemAlloc` is still exported, with the 32-bit sizes of old.
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name that is declared.
#define TRAINC_IMPORT(function)                                                                    \
  Function<decltype(::function)> function { *this, TRAINC_QUOTE(function) }
// NOLINTEND(bugprone-macro-parentheses)
#define TRAINC_QUOTE(word) #word

template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, std::function<void(Handle)>>;

/// Calls `make`, whose first parameter gets the new handle. The status of `destroy` is of no use:
/// after a fault, every call fails.
template <typename Make, typename Status, typename Handle, typename... Arguments>
Owned<Handle> create(const Make &make, const Function<Status(Handle)> &destroy,
                     Arguments... arguments) {
  Handle handle = nullptr;
  make(&handle, arguments...);
  return {handle, [&destroy](Handle old) { destroy.unchecked(old); }};
}

} // namespace trainc::runtime::cuda
