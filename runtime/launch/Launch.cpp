#include "runtime/launch/Launch.h"

#include "runtime/launch/Job.h"
#include "runtime/launch/Supervisor.h"
#include "runtime/options/Launcher.h"
#include "runtime/support/Console.h"

using namespace std::chrono_literals;

namespace trainc::runtime {

static void printVerdict(const Verdict &verdict) {
  if (verdict.speaks)
    printError(verdict.failure.message);
}

/// Joins the job, and returns what `body` does, or the status of the job's first failure.
static int runRank(const LaunchPlan &plan, int64_t rank, LocalSockets sockets,
                   const Reporter &report, const std::function<int(Job &)> &body) {
  muteConsole(rank > 0);
  auto reportLast = [&](const Verdict &verdict) {
    muteConsole(true);
    report(verdict);
  };
  try {
    Admission admission = joinJob(plan, rank, std::move(sockets));
    Job job(std::move(admission.link),
            {rank, plan.size, plan.localRank, plan.timeouts.answer, reportLast});
    try {
      return body(job);
    } catch (...) {
      return job.fail(currentFailure());
    }
  } catch (...) {
    Failure failure = currentFailure();
    report({failure});
    return failure.status;
  }
}

int launch(const LaunchPlan &plan, const std::function<int(World &)> &work) {
  if (plan.size == 1)
    return work(singleProcess());
  auto body = [&](Job &job) {
    job.awaitRoster();
    int status = work(job);
    job.finish();
    return status;
  };
  if (plan.ownRanks == 1)
    return runRank(plan, plan.firstRank, {}, printVerdict, body);
  return superviseRanks(plan, [&](int64_t rank, LocalSockets sockets, const Reporter &report) {
    return runRank(plan, rank, std::move(sockets), report, body);
  });
}

/// Nothing where this process has no others to tell, or cannot know where they are.
static std::optional<LaunchPlan> planToTellOthers(const Options &options) {
  try {
    std::optional<Launcher> launcher = findLauncher();
    LaunchPlan plan = planLaunch(
        std::max(options.integer("num_processes"), launcher ? launcher->size : 1), options);
    plan.timeouts = {5s, 5s};
    return plan.isSelfContained() ? std::nullopt : std::optional(plan);
  } catch (const InputError &) {
    return std::nullopt;
  }
}

int failBeforeLaunch(const Options &options, const InputError &mistake) {
  Verdict own{{exitBadInput, mistake.what()}};
  std::optional<LaunchPlan> plan = planToTellOthers(options);
  // Somebody who started this process by hand should not have to wait for the message.
  bool printsFirst = !plan || !plan->hasLauncher;
  if (printsFirst)
    printVerdict(own);
  if (!plan)
    return exitBadInput;

  // Whatever else goes wrong on the way, this process's own mistake is the one to print.
  Verdict last = own;
  auto hear = [&](const Verdict &verdict) {
    if (verdict.failure.message.ends_with(own.failure.message))
      last = verdict;
  };
  runRank(*plan, plan->firstRank, {}, hear, [&](Job &job) { return job.fail(own.failure); });
  if (!printsFirst)
    printVerdict(last);
  return exitBadInput;
}

} // namespace trainc::runtime
