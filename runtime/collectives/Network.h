#pragma once

#include "runtime/collectives/gloo/Plugin.h"
#include "runtime/program/World.h"

#include <memory>
#include <span>

namespace trainc::runtime {

/// Gloo's connections from one member of a group to those on other machines.
class Network {
public:
  struct Peer {
    int member = 0;
    /// What it sends arrives here.
    std::span<std::byte> inbox;
  };

  /// Every rank of the world calls this at once, each with the ranks of its own group. Gloo is
  /// opened only where there are `peers`. All that is sent comes from `outbox`.
  Network(World &world, std::span<const int64_t> ranks, std::vector<Peer> peers,
          std::span<std::byte> outbox);

  /// Begins to trade `bytes` with each peer: member `i` gets those at `offset + i * stride`.
  void start(int64_t offset, int64_t stride, int64_t bytes);
  void finish();

private:
  struct Destroy {
    void operator()(GlooPlugin *plugin) const { plugin->destroy(); }
  };

  /// Returns what went wrong on this rank, or nothing.
  std::string connect(std::span<std::byte> outbox);
  std::string listen();
  std::string proveIdentity(std::span<std::byte> outbox, std::string_view nonce);
  void check(const char *error, const Peer &peer);

  World &world;
  std::vector<int64_t> ranks;
  int member;
  std::vector<Peer> peers;
  std::unique_ptr<GlooPlugin, Destroy> plugin;
};

} // namespace trainc::runtime
