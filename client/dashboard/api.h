#pragma once

#include <atomic>
#include <mutex>
#include <stop_token>
#include <string>

#include "absl/status/statusor.h"
#include "client/dashboard/feed.h"
#include "client/dashboard/playground.h"
#include "client/sdk/client.h"

namespace fleetloc::dashboard {

// The calls that the page makes, apart from HTTP. Requests and replies are JSON; Calls in
// client/web/common/messages.d.ts lists them. The server decides what a token may do.
//
// Thread-safe.
class Api {
 public:
  struct Settings {
    // Turns everyone away while the server has no tokens, and so would let everyone in.
    bool demand_tokens = false;
    int max_viewers = 0;
    bool playground = false;
  };

  Api(const client::Client& client, const Settings& settings);

  absl::StatusOr<std::string> Call(const std::string& method, const std::string& token,
                                   const std::string& body);

  // Streams a feed, which ends with a failure unless the viewer leaves or Stop is called.
  void Watch(const std::string& token, const std::string& body, WriteText write);

  // Ends the calls under way.
  void Stop() { stop_.request_stop(); }

 private:
  absl::StatusOr<client::Client> ClientOf(const std::string& token) const;
  absl::Status Stream(const std::string& token, const std::string& body, WriteText write);
  absl::StatusOr<web::Site> GetSite(const client::Client& client) const;
  absl::StatusOr<web::MapPicture> GetMapPicture(const client::Client& client,
                                                const v1::GetMapRequest& request);
  absl::StatusOr<web::MapPicture> CompareMaps(const client::Client& client,
                                              const web::CompareMapsRequest& request);

  std::stop_source stop_;
  const client::Client client_;
  const Settings settings_;
  std::atomic<int> viewers_ = 0;
  // A map can take hundreds of megabytes, so one call at a time fetches any.
  std::mutex map_mutex_;
  Playground playground_;
};

}  // namespace fleetloc::dashboard
