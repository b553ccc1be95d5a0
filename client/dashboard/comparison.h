#pragma once

#include "client/web/page.pb.h"

namespace fleetloc::dashboard {

// A picture of `after`, with what differs from `before` if they have grids whose cells coincide.
web::MapPicture PictureOfChanges(const v1::Map& before, v1::Map after);

}  // namespace fleetloc::dashboard
