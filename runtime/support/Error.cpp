#include "runtime/support/Error.h"

#include "runtime/support/Console.h"

#include <cerrno>
#include <csignal>
#include <system_error>
#include <tuple>
#include <unistd.h>

namespace trainc::runtime {

std::string systemError() { return std::generic_category().message(errno); }

static int report(std::string_view message, int status) {
  for (const std::string &line : split(message, '\n'))
    printMessage("error: " + line);
  return status;
}

static void reportLostMapping(int) {
  constexpr std::string_view message =
      "error: a file that is being read was cut short, or its disk failed\n";
  std::ignore = write(STDERR_FILENO, message.data(), message.size());
  _exit(exitFailure);
}

int runCommand(const std::function<int()> &body) {
  // Both would end the process without a word; ignored, they make the write fail instead.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGBUS, reportLostMapping);
  try {
    return body();
  } catch (const InputError &error) {
    return report(error.what(), exitBadInput);
  } catch (const std::bad_alloc &) {
    return report("out of memory", exitFailure);
  } catch (const std::exception &error) {
    return report(error.what(), exitFailure);
  }
}

} // namespace trainc::runtime
