#pragma once
#include <cstdlib>
#ifdef FLEETLOC_TUNE
#define TUNE(name, value) \
  const float name = std::getenv(#name) ? std::atof(std::getenv(#name)) : (value)
#else
#define TUNE(name, value) constexpr float name = (value)
#endif
