#include "core/base/lanes.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/base/lanes_kernel.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace fleetloc::HWY_NAMESPACE {

const char* OwnTargetName() { return hwy::TargetName(HWY_TARGET); }

}  // namespace fleetloc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fleetloc {

HWY_EXPORT(OwnTargetName);

const char* VectorTargetName() { return HWY_DYNAMIC_DISPATCH(OwnTargetName)(); }

}  // namespace fleetloc
#endif
