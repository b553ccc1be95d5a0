#pragma once

namespace fleetloc::server {

// Who may call a method besides operators, who may call all.
struct Method {
  enum class Robots { kNo, kOwnSession, kYes };

  const char* name;
  Robots robots;
  // Viewers may call exactly the methods that change nothing.
  bool changes_state;
};

namespace method {

using enum Method::Robots;

inline constexpr Method kLoadMap{"LoadMap", kNo, true};
inline constexpr Method kReset{"Reset", kOwnSession, true};
inline constexpr Method kUpdate{"Update", kOwnSession, true};
inline constexpr Method kKidnap{"Kidnap", kNo, true};
inline constexpr Method kGetBelief{"GetBelief", kOwnSession, false};

inline constexpr Method kGetCaller{"GetCaller", kYes, false};
inline constexpr Method kListMaps{"ListMaps", kNo, false};
inline constexpr Method kDescribeMap{"DescribeMap", kYes, false};
inline constexpr Method kGetMap{"GetMap", kNo, false};
inline constexpr Method kDeleteMap{"DeleteMap", kNo, true};
inline constexpr Method kGetMapChanges{"GetMapChanges", kNo, false};
inline constexpr Method kPublishMap{"PublishMap", kNo, true};
inline constexpr Method kGetMapHistory{"GetMapHistory", kNo, false};
inline constexpr Method kRollBackMap{"RollBackMap", kNo, true};
inline constexpr Method kListSessions{"ListSessions", kNo, false};
inline constexpr Method kGetSession{"GetSession", kOwnSession, false};
inline constexpr Method kDeleteSession{"DeleteSession", kOwnSession, true};
inline constexpr Method kWatchFleet{"WatchFleet", kNo, false};
inline constexpr Method kSetOptions{"SetOptions", kOwnSession, true};
inline constexpr Method kGetRecording{"GetRecording", kOwnSession, false};

}  // namespace method
}  // namespace fleetloc::server
