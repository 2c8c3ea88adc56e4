// What every function of the driver starts with: the lock, the context and the handles.
#pragma once

#include "test/simulator/Device.h"
#include "test/simulator/Text.h"

#include <map>
#include <memory>
#include <mutex>
#include <vector>

namespace trainc::simulator {

/// The driver's one `T`. It is never destroyed, as the device's threads outlive `main`.
template <typename T>
T &the() {
  static T *instance = new T;
  return *instance;
}

/// Guards all of the driver's state. Work runs without it.
std::unique_lock<std::mutex> lockDriver();

/// A device's primary context.
struct Context {
  /// Its number in the machine.
  int device = 0;
  int retainCount = 0;
  uint64_t allocatedBytes = 0;
};

/// The contexts pushed on this thread. The last is current.
std::vector<Context *> &contextStack();

void markInitialized();

/// Holds the lock for one call into the driver, and counts it.
class Call {
public:
  enum Origin : uint8_t { Program, StandIn };
  explicit Call(std::string_view symbol, Origin origin = Program);

  /// The current one.
  Context &context() const;
  void requireOwn(const Context *owner, std::string_view what) const;

  /// A violation whose message starts with the call's name.
  template <typename... Pieces>
  [[noreturn]] void refuse(std::string_view rule, const Pieces &...pieces) const {
    violation(rule, text(name, " ", pieces...));
  }

  std::string_view name;
  std::unique_lock<std::mutex> lock = lockDriver();
};

uintptr_t newHandle();

/// The living objects of one kind. No handle is given out twice, so a stale one is always noticed.
template <typename Handle, typename T>
struct Handles {
  Handle add(std::shared_ptr<T> object) {
    return objects.emplace(reinterpret_cast<Handle>(newHandle()), std::move(object)).first->first;
  }

  const std::shared_ptr<T> &find(const Call &call, Handle handle) const {
    auto found = objects.find(handle);
    if (found == objects.end())
      call.refuse("invalid-handle", "is given a handle that was destroyed, or never made");
    return found->second;
  }

  void remove(const Call &call, Handle handle) {
    find(call, handle);
    objects.erase(handle);
  }

  std::map<Handle, std::shared_ptr<T>> objects;
};

/// Leaves the counters in the folder `TRAINC_SIM_REPORT`.
void writeReport();

} // namespace trainc::simulator
