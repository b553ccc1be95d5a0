#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "client/web/page.pb.h"

namespace fleetloc::web {

// Linear in the cell count.
MapPicture PictureOf(v1::Map map);

// As common/messages.d.ts expects it: on one line, with the schema's names, and zeros written out.
absl::StatusOr<std::string> ToJson(const google::protobuf::Message& message);

}  // namespace fleetloc::web
