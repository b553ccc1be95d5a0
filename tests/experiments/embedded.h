#pragma once

#include <gmock/gmock.h>

#include <memory>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "client/sdk/client.h"
#include "core/options/options.h"
#include "server/rpc/server.h"
#include "tests/support/checks.h"

namespace fleetloc::sim {

// A server of the test's own, reached through its RPCs.
class EmbeddedServerTest : public testing::Test {
 protected:
  const std::unique_ptr<server::Server> server = test::Must(server::Server::Start());
  const client::Client client{server->InProcessChannel()};
};

// `settings` is like "scan.model=beam scan.max_beams=8".
inline v1::Options With(v1::Options options, const std::string& settings) {
  for (const absl::string_view setting : absl::StrSplit(settings, ' ', absl::SkipEmpty())) {
    const std::pair<std::string, std::string> name_and_value = absl::StrSplit(setting, '=');
    test::Must(SetOption(name_and_value.first, name_and_value.second, options));
  }
  return options;
}

}  // namespace fleetloc::sim
