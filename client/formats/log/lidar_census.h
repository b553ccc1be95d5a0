#pragma once

#include <map>
#include <optional>
#include <string>

#include "client/formats/bag/bag.h"
#include "client/formats/log/lidar_choice.h"

namespace fleetloc::formats {

// The topics of scans and clouds that have been heard in a bag so far.
class LidarCensus {
 public:
  // `topics_are_named`: the user has chosen, so there is no better topic to wait for.
  explicit LidarCensus(bool topics_are_named) : topics_are_named_(topics_are_named) {}

  void Declare(const Topic& topic);
  // `message` is of a lidar's type. Returns whether it is the first usable one of its topic.
  bool Add(const BagMessage& message);

  // Whether every publisher has had time to be heard.
  bool IsComplete(double now_s) const;

  // By name: those that can be used, and why each of the others cannot.
  const std::map<std::string, LidarTopic>& topics() const { return topics_; }
  const std::map<std::string, std::string>& problems() const { return problems_; }

 private:
  bool topics_are_named_;
  std::map<std::string, LidarTopic> topics_;
  std::map<std::string, std::string> problems_;

  bool expects_plain_scans_ = false;
  std::optional<double> first_plain_scan_s_;
  std::optional<double> first_message_s_;
};

}  // namespace fleetloc::formats
