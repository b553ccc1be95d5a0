#include "client/bridge/config.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace fleetloc::bridge {

std::string Config::Resolve(const std::string& topic) const {
  if (absl::StartsWith(topic, "/")) return topic;
  const absl::string_view space = absl::StripSuffix(absl::StripPrefix(ros_namespace, "/"), "/");
  return absl::StrCat(space.empty() ? "" : "/", space, "/", topic);
}

}  // namespace fleetloc::bridge
