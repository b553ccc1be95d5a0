#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/sdk/client.h"

namespace fleetloc::dashboard {

struct Config {
  // HOST:PORT; port 0 takes a free one.
  std::string listen = "127.0.0.1:8080";
  // The names that viewers reach the page by, besides localhost and the listener's addresses.
  std::vector<std::string> hosts;
  // PEM files. With them the page is served over HTTPS.
  std::filesystem::path cert_file;
  std::filesystem::path key_file;
  // Lets other machines in without HTTPS and without tokens.
  bool insecure = false;
  // Pages that watch the fleet at once.
  int max_viewers = 32;
  bool playground = false;
};

// Serves the page, and passes its calls on to a server. It has no rights of its own: each call
// carries the token of the viewer who made it.
class Dashboard {
 public:
  // Returns once the page is served, whether or not the server is up. `client`'s token is not used.
  static absl::StatusOr<std::unique_ptr<Dashboard>> Start(const client::Client& client,
                                                          const Config& config);

  // Ends the viewers' streams and deletes the playground's sessions.
  ~Dashboard();

  // Such as "http://127.0.0.1:8080".
  const std::string& url() const;

 private:
  class Impl;
  explicit Dashboard(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

}  // namespace fleetloc::dashboard
