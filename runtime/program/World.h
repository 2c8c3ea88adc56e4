#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace trainc::runtime {

/// The processes of one job, for the small messages that their hosts exchange. Every rank makes the
/// same calls in the same order. A call throws `RunError` if a rank has died or does not answer.
class World {
public:
  virtual ~World() = default;

  virtual int64_t rank() const = 0;
  virtual int64_t size() const = 0;
  /// Among the ranks of this machine.
  virtual int64_t localRank() const = 0;
  virtual int64_t localSize() const = 0;
  /// Equal for the ranks that can share memory, and 0 for rank 0.
  virtual int64_t machineOf(int64_t /*rank*/) const { return 0; }
  /// The numeric address at which the other ranks reach this one.
  virtual std::string address() const { return "127.0.0.1"; }

  /// The message of every rank, in rank order.
  virtual std::vector<std::string> allGather(std::string_view message) = 0;
  /// The same on rank 0, and nothing on the others, which are spared the traffic.
  virtual std::vector<std::string> gather(std::string_view message) {
    std::vector<std::string> messages = allGather(message);
    return rank() == 0 ? messages : std::vector<std::string>();
  }
  /// Throws if another rank is known to have failed. For loops that wait on something else.
  virtual void checkHealth() = 0;

  void barrier() { allGather({}); }

  /// Marks a wait for other ranks, on any thread. One that outlasts `--ddp_timeout` ends the job,
  /// and the ranks that are not waiting are named; `checkHealth` then throws.
  class Wait {
  public:
    explicit Wait(World &world) : world(world) { world.beginWait(); }
    Wait(const Wait &) = delete;
    Wait &operator=(const Wait &) = delete;
    ~Wait() { world.endWait(); }

  private:
    World &world;
  };

protected:
  virtual void beginWait() {}
  virtual void endWait() {}
};

class SingleProcess final : public World {
public:
  int64_t rank() const override { return 0; }
  int64_t size() const override { return 1; }
  int64_t localRank() const override { return 0; }
  int64_t localSize() const override { return 1; }
  std::vector<std::string> allGather(std::string_view message) override {
    return {std::string(message)};
  }
  void checkHealth() override {}
};

inline World &singleProcess() {
  static SingleProcess world;
  return world;
}

} // namespace trainc::runtime
