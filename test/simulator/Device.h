// What the simulated driver offers to the stand-ins of other libraries. All of it is thread-safe.
#pragma once

#include <cuda.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#pragma GCC visibility push(default)
namespace trainc::simulator {

/// The status of a process that broke a rule.
constexpr int violationStatus = 70;

/// Prints "simulated GPU: violation [RULE]: DETAIL" and ends the process. It is for mistakes of the
/// caller. What a right program may meet, such as a lack of memory, gets a status instead.
[[noreturn]] void violation(std::string_view rule, std::string_view detail);

/// Adds to a counter of the report that the process leaves in the folder `TRAINC_SIM_REPORT`.
void count(std::string_view counter, int64_t amount = 1);
int64_t counted(std::string_view counter);

/// The compute capability of every device, as 90 for sm_90.
int architecture();

/// The number in the machine of the device whose context is current on this thread, or -1.
int currentDevice();

/// Whether the range lies in one allocation of the current device.
bool isDeviceMemory(const void *address, size_t bytes);

bool isCapturing(CUstream stream);

/// Declares that `call` allocates or synchronises, which is a violation during a capture.
void forbidDuringCapture(std::string_view call);

/// Gives running work its views of device memory, which last until the work returns. A range
/// outside the device's allocations is a violation, and so is one that conflicts with unordered
/// work on another stream. `what` names the operand in such a message.
class Memory {
public:
  virtual const std::byte *read(const void *address, size_t bytes, std::string_view what) = 0;
  /// The view holds the present contents, and may be read too.
  virtual std::byte *write(void *address, size_t bytes, std::string_view what) = 0;

protected:
  ~Memory() = default;
};

/// Runs later, on another thread, and once for each launch of a graph that captured it. So it holds
/// copies of all that it needs from the host, and calls no function of the driver.
using Work = std::function<void(Memory &)>;

/// Puts work on a stream of the current context, or into the graph that the stream is capturing.
void enqueue(CUstream stream, std::string name, Work work);

/// As `enqueue`, for work that waits for another process. Other streams go on meanwhile.
void enqueueWaiting(CUstream stream, std::string name, Work work);

} // namespace trainc::simulator
#pragma GCC visibility pop
