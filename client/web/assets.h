#pragma once

#include <span>

namespace fleetloc::web {

struct Asset {
  // Below client/web, such as "common/theme.css".
  const char* path;
  const char* text;
};

// The files of the live page and the report, which embed.cmake builds into the program.
std::span<const Asset> Assets();

}  // namespace fleetloc::web
