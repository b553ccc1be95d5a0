#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "client/web/page.pb.h"

namespace fleetloc::web {

// A layer with a byte for each cell, as MapPicture has it. `kind_of` gives 0 to 3.
google::protobuf::RepeatedField<uint32_t> RunsOf(std::string_view layer, size_t width,
                                                 uint32_t (*kind_of)(uint8_t));

// Linear in the cell count.
MapPicture PictureOf(v1::Map map);

// As common/messages.d.ts expects it: on one line, with the schema's names, and zeros written out.
absl::StatusOr<std::string> ToJson(const google::protobuf::Message& message);

}  // namespace fleetloc::web
