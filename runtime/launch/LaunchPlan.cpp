#include "runtime/launch/LaunchPlan.h"

#include "runtime/options/LaunchOptions.h"
#include "runtime/options/Launcher.h"

namespace trainc::runtime {

static Endpoint findHub(const Options &options, const Launcher &launcher) {
  constexpr int64_t usualPort = 29500;
  int64_t port =
      options.isGiven("main_process_port") ? options.integer("main_process_port") : usualPort;
  Endpoint hub{launcher.host, launcher.port.value_or(port)};
  if (hub.host.empty())
    hub.host = options.text("main_process_ip");
  if (hub.host.empty())
    hub.host = launcher.firstNode;
  if (launcher.isOnOneMachine() || hub.host == "localhost")
    hub.host = loopbackHost;
  if (hub.host.empty())
    throw InputError("the ranks need the address of rank 0's machine to meet; give "
                     "--main_process_ip",
                     launcher.size > 1 ? ", or set MASTER_ADDR" : "");
  if (hub.port == 0)
    throw InputError(options.subject("main_process_port"),
                     " 0 would pick a port that the other ranks do not know; give a number");
  return hub;
}

static void placeUnder(const Launcher &launcher, int64_t machines, LaunchPlan &plan) {
  if (launcher.size != plan.size && launcher.size != machines)
    throw InputError(launcher.sizeVariable, " is ", launcher.size, ", but this program is for ",
                     countOf(plan.size, "rank"), " on ", countOf(machines, "machine"),
                     "; start a process for each rank or for each machine, or rebuild it: trainc "
                     "build MODEL -o BINARY with --num_processes ",
                     launcher.size);
  plan.ownRanks = plan.size / launcher.size;
  plan.firstRank = launcher.rank * plan.ownRanks;
  if (plan.ownRanks == 1)
    plan.localRank = launcher.localRank;
  plan.node = plan.ownRanks == 1 ? launcher.node : std::to_string(launcher.rank);
  plan.jobId = launcher.jobId;
  plan.hasLauncher = true;
  plan.mergesOutput = launcher.mergesOutput;
  if (!launcher.hasStore)
    return;
  if (launcher.host.empty() || !launcher.port)
    throw InputError("TORCHELASTIC_USE_AGENT_STORE is set, but MASTER_ADDR or MASTER_PORT is not");
  plan.store = {launcher.host, *launcher.port};
}

LaunchPlan planLaunch(int64_t size, const Options &options) {
  LaunchPlan plan;
  plan.size = size;
  plan.timeouts = {resolveRendezvous(options).joinTimeout,
                   std::chrono::seconds(options.integer("ddp_timeout"))};
  int64_t machines = options.integer("num_machines");
  std::optional<Launcher> launcher = findLauncher();
  if (launcher) {
    placeUnder(*launcher, machines, plan);
  } else {
    int64_t machine = options.integer("machine_rank");
    if (machine >= machines)
      throw InputError(options.quote("machine_rank"), " is out of range: it counts from 0, and ",
                       "num_machines is ", machines);
    if (size % machines != 0)
      throw InputError(options.quote("num_machines"), " does not divide this program's ",
                       countOf(size, "rank"));
    plan.ownRanks = size / machines;
    plan.firstRank = machine * plan.ownRanks;
    plan.node = std::to_string(machine);
  }
  if (!plan.isSelfContained())
    plan.hub = findHub(options, launcher.value_or(Launcher()));
  return plan;
}

} // namespace trainc::runtime
