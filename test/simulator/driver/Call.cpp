#include "test/simulator/driver/Call.h"

#include <pthread.h>

namespace trainc::simulator {
namespace {

bool isInitialized = false;
bool isForked = false;

} // namespace

std::unique_lock<std::mutex> lockDriver() {
  if (isForked)
    violation("fork", "the driver is called in a child that was forked after cuInit");
  return std::unique_lock(the<std::mutex>());
}

std::vector<Context *> &contextStack() {
  thread_local std::vector<Context *> stack;
  return stack;
}

void markInitialized() {
  if (!isInitialized)
    pthread_atfork(nullptr, nullptr, [] { isForked = true; });
  isInitialized = true;
}

Call::Call(std::string_view symbol, Origin origin) : name(symbol) {
  if (name.ends_with("_v2"))
    name.remove_suffix(3);
  if (!isInitialized)
    refuse("not-initialized", "is called before cuInit has succeeded");
  if (origin == Program)
    count(name);
}

Context &Call::context() const {
  Context *current = contextStack().empty() ? nullptr : contextStack().back();
  if (!current)
    refuse("no-context", "is called on a thread that has no current context");
  if (current->retainCount == 0)
    refuse("no-context", "is called after the current context was released");
  return *current;
}

void Call::requireOwn(const Context *owner, std::string_view what) const {
  if (owner != &context())
    refuse("wrong-context", "is given ", what, " of GPU ", owner->device, " while GPU ",
           context().device, " is current");
}

uintptr_t newHandle() {
  static uintptr_t last = 0x1000;
  return last += 16;
}

int currentDevice() {
  auto lock = lockDriver();
  const Context *current = contextStack().empty() ? nullptr : contextStack().back();
  return current && current->retainCount > 0 ? current->device : -1;
}

} // namespace trainc::simulator
