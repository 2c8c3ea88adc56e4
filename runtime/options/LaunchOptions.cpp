#include "runtime/options/LaunchOptions.h"

#include "runtime/options/Launcher.h"
#include "runtime/options/Sharding.h"
#include "runtime/support/Error.h"

#include <algorithm>

namespace trainc::runtime {

RendezvousSettings resolveRendezvous(const Options &options) {
  const TextList timeoutKeys = {"join_timeout", "timeout"};
  const TextList idleKeys = {"last_call_timeout",      "close_timeout", "heartbeat_timeout",
                             "read_timeout",           "is_host",       "keep_alive_interval",
                             "keep_alive_max_attempt", "store_type",    "rank"};
  std::string subject = options.subject("rdzv_conf");
  std::optional<double> seconds;
  TextList idle;
  for (const std::string &pair : split(options.text("rdzv_conf"), ',')) {
    size_t equals = pair.find('=');
    if (equals == std::string::npos)
      throw InputError(subject, " takes key=value pairs, as in join_timeout=900, not '", pair, "'");
    std::string key(trim(pair.substr(0, equals)));
    std::string value(trim(pair.substr(equals + 1)));
    if (std::ranges::count(idleKeys, key) > 0) {
      idle.push_back(key);
      continue;
    }
    if (std::ranges::count(timeoutKeys, key) == 0)
      throw InputError(subject, " has no key '", key, "'", suggest(key, timeoutKeys));
    std::optional<double> number = parseNumber(value);
    if (!number || !(*number > 0 && *number <= optionNamed("ddp_timeout").most))
      throw InputError(subject, ": ", key, " takes a positive number of seconds, not '", value,
                       "'");
    // Two of torchrun's back ends name this limit differently, and scripts set both.
    seconds = std::max(*number, seconds.value_or(0));
  }
  int64_t whole = seconds ? std::llround(std::ceil(*seconds)) : options.integer("ddp_timeout");
  return {std::chrono::seconds(whole), idle};
}

std::vector<IdleOption> findIdleLaunchOptions(const Options &options) {
  std::vector<IdleOption> idle;
  auto idleIf = [&](bool condition, std::string_view name, std::string_view reason) {
    if (condition)
      idle.push_back({&optionNamed(name), std::string(reason)});
  };
  std::optional<Launcher> launcher;
  try {
    launcher = findLauncher();
  } catch (const InputError &) {
    // It is refused where ranks are started, and is no reason to refuse a build.
    return idle;
  }
  if (launcher) {
    constexpr std::string_view reason = "the launcher has placed the ranks";
    idleIf(true, "machine_rank", reason);
    idleIf(launcher->isOnOneMachine() || !launcher->host.empty(), "main_process_ip", reason);
    idleIf(launcher->port.has_value(), "main_process_port", reason);
  } else {
    for (std::string_view name : {"main_process_ip", "main_process_port", "rdzv_conf"})
      idleIf(options.integer("num_machines") == 1, name, "one machine needs no network");
    idleIf(processCount(options) == 1, "ddp_timeout", "there is one process");
  }
  return idle;
}

void adoptLauncher(Options &options) {
  std::optional<Launcher> launcher = findLauncher();
  if (!launcher || options.isGiven("num_processes") || processCount(options) > 1)
    return;
  options.set("num_processes", launcher->size);
  if (!options.isGiven("num_machines") && launcher->localSize > 0 &&
      launcher->size % launcher->localSize == 0)
    options.set("num_machines", launcher->size / launcher->localSize);
}

} // namespace trainc::runtime
