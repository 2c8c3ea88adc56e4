#include "runtime/launch/TorchStore.h"

namespace trainc::runtime {
namespace {

enum class Query : uint8_t { Validate = 0, Set = 1, Get = 3, Wait = 6 };

constexpr uint32_t validationNumber = 0x3C85F7CE;

} // namespace

TorchStore::TorchStore(Endpoint server, Deadline deadline)
    : server(std::move(server)), deadline(deadline) {
  std::string problem;
  Descriptor socket = tryToConnect(this->server, deadline, problem);
  if (!socket)
    throw RunError("cannot reach torchrun's store at ", this->server.describe(), ": ", problem);
  connection = Connection(std::move(socket));
  // In one write: the server drops a client whose number comes apart from its query.
  connection.write(encodeNumber(Query::Validate) + encodeNumber(validationNumber));
}

void TorchStore::set(std::string_view key, std::string_view value) {
  connection.write(encodeNumber(Query::Set) + encodeText(key) + encodeText(value));
  // The query has no answer, and the connection must last until the server has read it.
  get(key);
}

std::string TorchStore::get(std::string_view key) {
  connection.write(encodeNumber(Query::Wait) + encodeNumber(uint64_t{1}) + encodeText(key));
  while (connection.incoming.empty())
    receiveMore();
  connection.incoming.clear();

  connection.write(encodeNumber(Query::Get) + encodeText(key));
  while (true) {
    std::string_view bytes = connection.incoming;
    if (std::optional<std::string_view> text = takeText(bytes)) {
      std::string value(*text);
      connection.incoming.clear();
      return value;
    }
    receiveMore();
  }
}

void TorchStore::receiveMore() {
  if (connection.pumpUntil(deadline))
    return;
  throw RunError("rank 0 left no address in torchrun's store at ", server.describe(), ": ",
                 connection.loss().empty() ? "the time to join is up" : connection.loss());
}

} // namespace trainc::runtime
