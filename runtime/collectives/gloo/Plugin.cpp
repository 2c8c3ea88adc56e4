#include "runtime/collectives/gloo/Plugin.h"

#include <algorithm>
#include <gloo/transport/context.h>
#include <gloo/transport/tcp/device.h>

namespace trainc::runtime {
namespace {

namespace transport = gloo::transport;

static_assert(transport::Address::kMaxByteSize <= GlooPlugin::longestAddress);

class Connections final : public GlooPlugin {
public:
  const char *open(const char *host, const char *interface, int member, int members,
                   int64_t connectMilliseconds) noexcept override {
    return attempt([&] {
      peers.clear();
      context.reset();
      transport::tcp::attr attributes;
      (*interface ? attributes.iface : attributes.hostname) = *interface ? interface : host;
      device = transport::tcp::CreateDevice(attributes);
      context = device->createContext(member, members);
      context->setTimeout(std::chrono::milliseconds(connectMilliseconds));
      peers.resize(members);
    });
  }

  const char *listen(int peer, char *address, size_t *addressBytes) noexcept override {
    return attempt([&] {
      std::vector<char> bytes = context->createPair(peer)->address().bytes();
      std::ranges::copy(bytes, address);
      *addressBytes = bytes.size();
    });
  }

  const char *connect(int peer, const char *address, size_t addressBytes, Region outgoing,
                      Region incoming) noexcept override {
    return attempt([&] {
      context->getPair(peer)->connect({address, address + addressBytes});
      peers[peer].outgoing = context->createUnboundBuffer(outgoing.start, outgoing.bytes);
      peers[peer].incoming = context->createUnboundBuffer(incoming.start, incoming.bytes);
    });
  }

  const char *start(int peer, size_t offset, size_t bytes) noexcept override {
    return attempt([&] {
      uint64_t slot = peers[peer].messages++;
      peers[peer].incoming->recv(peer, slot, 0, bytes);
      peers[peer].outgoing->send(peer, slot, offset, bytes);
    });
  }

  const char *finish(int peer, int64_t milliseconds) noexcept override {
    return attempt([&] {
      peers[peer].incoming->waitRecv(std::chrono::milliseconds(milliseconds));
      peers[peer].outgoing->waitSend(std::chrono::milliseconds(milliseconds));
    });
  }

  void destroy() noexcept override { delete this; }

private:
  struct Peer {
    std::unique_ptr<transport::UnboundBuffer> outgoing;
    std::unique_ptr<transport::UnboundBuffer> incoming;
    uint64_t messages = 0;
  };

  template <typename Action>
  const char *attempt(Action action) {
    try {
      action();
      return nullptr;
    } catch (const std::exception &exception) {
      error = exception.what();
      return error.c_str();
    }
  }

  std::shared_ptr<transport::Device> device;
  std::shared_ptr<transport::Context> context;
  std::vector<Peer> peers;
  std::string error;
};

} // namespace
} // namespace trainc::runtime

[[gnu::visibility("default")]] trainc::runtime::GlooPlugin *traincCreateGlooPlugin() {
  return new trainc::runtime::Connections();
}
