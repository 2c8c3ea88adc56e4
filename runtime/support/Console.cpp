#include "runtime/support/Console.h"

#include "runtime/support/Error.h"

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <sys/ioctl.h>
#include <unistd.h>

namespace trainc::runtime {

static std::atomic<bool> isMuted = false;

static void replaceStatus(std::string_view text, bool isStatus) {
  static std::atomic<bool> statusShown = false;
  std::string output = concat(statusShown.exchange(isStatus) ? "\r\033[K" : "", text);
  std::fwrite(output.data(), 1, output.size(), stderr);
}

void printResult(std::string_view text) {
  if (isMuted)
    return;
  replaceStatus("", false);
  bool written = std::fwrite(text.data(), 1, text.size(), stdout) == text.size();
  if ((!written || std::fflush(stdout) != 0) && errno != EPIPE)
    throw RunError("cannot write to standard output: ", systemError());
}

void printMessage(std::string_view line) {
  if (!isMuted)
    printOwnMessage(line);
}

void muteConsole(bool mutes) { isMuted = mutes; }

void printOwnMessage(std::string_view line) { replaceStatus(concat(line, '\n'), false); }

void printError(std::string_view message) {
  for (const std::string &line : split(message, '\n'))
    printOwnMessage(line.starts_with("    ") ? line : "error: " + line);
}

void showStatus(std::string_view line) {
  if (!isMuted)
    replaceStatus(line, true);
}

int terminalColumns() {
  const char *kind = std::getenv("TERM");
  if (!isatty(STDERR_FILENO) || (kind && std::string_view(kind) == "dumb"))
    return 0;
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

} // namespace trainc::runtime
