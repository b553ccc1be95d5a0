#include <iostream>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "absl/time/time.h"
#include "client/cli/console.h"
#include "client/cli/map_subcommands.h"
#include "client/cli/server_flags.h"
#include "core/base/status_macros.h"
#include "core/geometry/polygon.h"
#include "proto/convert.h"

namespace fleetloc::cli {
namespace {

struct MapVersionFlags {
  std::string name;
  std::vector<std::string> areas;
  uint32_t version = 0;
  uint32_t expected_version = 0;
  bool json = false;
  ServerFlags server;
};

absl::StatusOr<Polygon> ParseArea(const std::string& text) {
  const std::vector<std::string> numbers = absl::StrSplit(text, ',');
  Polygon points(numbers.size() / 2);
  bool valid = numbers.size() % 2 == 0 && points.size() >= 2;
  for (size_t i = 0; valid && i < points.size(); ++i) {
    valid = ParseFlag(numbers[2 * i], points[i].x_m).ok() &&
            ParseFlag(numbers[2 * i + 1], points[i].y_m).ok();
  }
  if (!valid) {
    return absl::InvalidArgumentError(absl::StrCat(
        "--area is '", text,
        "'; it must be X,Y,X,Y in metres for a rectangle's opposite corners, as in -2,0,8,5.5, or "
        "three or more such pairs for a polygon"));
  }
  const Region box = BoundingBox(points);
  if (box.min.x_m == box.max.x_m || box.min.y_m == box.max.y_m) {
    return absl::InvalidArgumentError(absl::StrCat("--area is '", text, "', which has no inside"));
  }
  return points.size() == 2 ? Rectangle(box.min, box.max) : points;
}

std::string CauseText(const v1::MapVersion& version) {
  switch (version.cause()) {
    case v1::MapVersion::CAUSE_UPLOAD:
      return "uploaded";
    case v1::MapVersion::CAUSE_PUBLISH:
      return "published";
    case v1::MapVersion::CAUSE_SCHEDULE:
      return "scheduled";
    case v1::MapVersion::CAUSE_ROLLBACK:
      return absl::StrCat("back to ", version.restored_version());
    default:
      return "-";
  }
}

std::string TimeText(const v1::MapVersion& version) {
  if (!version.has_time()) return "-";
  return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", absl::FromUnixSeconds(version.time().seconds()),
                          absl::UTCTimeZone());
}

void PrintHistory(const v1::GetMapHistoryResponse& history) {
  Table table = {
      {"VERSION", "TIME", "CAUSE", "BY", "APPEARED", "VANISHED", "DISCOVERED", "DIGEST"}};
  for (const v1::MapVersion& version : history.versions()) {
    const auto count = [&](uint64_t cells) {
      return version.has_changed() ? absl::StrCat(cells) : "-";
    };
    const v1::ChangedCells& changed = version.changed();
    table.push_back({absl::StrCat(version.version()), TimeText(version), CauseText(version),
                     version.author().empty() ? "-" : version.author(), count(changed.appeared()),
                     count(changed.vanished()), count(changed.discovered()), version.digest()});
  }
  PrintTable(table);
}

void PrintPublished(const v1::PublishMapResponse& response) {
  const v1::MapInfo& map = response.map();
  if (!response.has_version()) {
    std::cout << absl::StrFormat("Nothing to publish: %s stays at version %d.\n", map.name(),
                                 map.version());
    return;
  }
  const v1::ChangedCells& changed = response.version().changed();
  std::cout << absl::StrFormat(
      "Published version %d of %s: %d cells appeared, %d vanished and %d were discovered.\n",
      response.version().version(), map.name(), changed.appeared(), changed.vanished(),
      changed.discovered());
}

void PrintRolledBack(const v1::RollBackMapResponse& response) {
  const v1::MapInfo& map = response.map();
  const v1::MapVersion& version = response.version();
  std::cout << (response.has_version()
                    ? absl::StrFormat("Version %d of %s has the content of version %d.\n",
                                      version.version(), map.name(), version.restored_version())
                    : absl::StrFormat("Nothing to roll back: version %d of %s has that content.\n",
                                      map.version(), map.name()));
}

absl::Status PublishProposal(const MapVersionFlags& flags, const client::Client& client) {
  v1::PublishMapRequest request;
  request.set_map(flags.name);
  request.set_expected_version(flags.expected_version);
  for (const std::string& text : flags.areas) {
    FLEETLOC_ASSIGN_OR_RETURN(const Polygon area, ParseArea(text));
    *request.add_areas() = ToProto(area);
  }
  FLEETLOC_ASSIGN_OR_RETURN(const v1::PublishMapResponse response, client.PublishMap(request));
  flags.json ? PrintJson(response) : PrintPublished(response);
  return absl::OkStatus();
}

absl::Status ListMapVersions(const MapVersionFlags& flags, const client::Client& client) {
  FLEETLOC_ASSIGN_OR_RETURN(const v1::GetMapHistoryResponse history,
                            client.GetMapHistory(flags.name));
  flags.json ? PrintJson(history) : PrintHistory(history);
  return absl::OkStatus();
}

absl::Status RollBackToVersion(const MapVersionFlags& flags, const client::Client& client) {
  v1::RollBackMapRequest request;
  request.set_map(flags.name);
  request.set_version(flags.version);
  request.set_expected_version(flags.expected_version);
  FLEETLOC_ASSIGN_OR_RETURN(const v1::RollBackMapResponse response, client.RollBackMap(request));
  flags.json ? PrintJson(response) : PrintRolledBack(response);
  return absl::OkStatus();
}

}  // namespace

void AddMapVersionCommands(Command map) {
  auto flags = std::make_shared<MapVersionFlags>();
  const auto add = [&](const char* name, const char* summary, const char* example) {
    Command command = map.Subcommand(name, summary, example);
    command.Option("name", "NAME", flags->name, "The map's name.").Required();
    command.Switch("--json", flags->json, "Prints JSON.");
    return command;
  };
  const auto add_guard = [&](Command command) {
    command
        .Option("--if-version", "N", flags->expected_version,
                "Fails unless the name still stands at that version.")
        .Between(1, UINT32_MAX);
  };

  Command publish = add("publish", "Makes the proposed changes a map's next version.",
                        "fleetloc map publish depot\nfleetloc map publish depot --area 10,2,18,9");
  publish.Option("--area", "X,Y,X,Y...", flags->areas,
                 "Only the changes inside a rectangle's two corners, or a polygon's vertices. Give "
                 "it once for each area.");
  add_guard(publish);
  RunsOnServer(publish, flags, PublishProposal);

  RunsOnServer(add("history", "Lists the versions of a map.", "fleetloc map history depot"), flags,
               ListMapVersions);

  Command rollback = add("rollback", "Returns a map and its robots to an earlier version.",
                         "fleetloc map rollback depot\nfleetloc map rollback depot --version 3");
  rollback
      .Option("--version", "N", flags->version,
              "The version to return to. Default: the one before the present content.")
      .Between(1, UINT32_MAX);
  add_guard(rollback);
  RunsOnServer(rollback, flags, RollBackToVersion);
}

}  // namespace fleetloc::cli
