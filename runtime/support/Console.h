// Results go to standard output; progress and messages go to standard error.
#pragma once

#include "runtime/support/Text.h"

namespace trainc::runtime {

void printResult(std::string_view text);

/// Prints a line above the status line.
void printMessage(std::string_view line);

/// Of a job's ranks only the first speaks. The others are muted, but for the next two functions.
void muteConsole(bool mutes);
void printOwnMessage(std::string_view line);
/// Prints each line of `message` as an error.
void printError(std::string_view message);

template <typename... Parts>
void note(const Parts &...parts) {
  printMessage(concat("note: ", parts...));
}

template <typename... Parts>
void warn(const Parts &...parts) {
  printMessage(concat("warning: ", parts...));
}

/// The width of the terminal on standard error, or 0 where there is none that can redraw a line.
int terminalColumns();

/// Replaces the terminal's last line. The next message erases it.
void showStatus(std::string_view line);

} // namespace trainc::runtime
