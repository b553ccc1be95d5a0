#pragma once

namespace fleetloc {

// How a view continues what came before it.
struct Sequel {
  // The share of it that agrees, and the number of independent pieces that this is a share of.
  double agreement = 0;
  double count = 0;
  // How unlikely the wheels make the pose at which it agrees, as a negative log-density.
  double slip_cost = 0;
};

// Says how likely it is that the robot was carried since it last looked. Time without measurements
// makes that plausible, and a view that continues the last ones rules it out, whatever the map
// says.
struct Continuity {
  // A pose that someone gave, or one from before a restart, is like one that nobody has watched for
  // this long.
  static constexpr double kHearsayS = 3;

  // The logarithm of the sequel's likelihood if the robot was carried, over that if it was not.
  // Learns from it what is usual.
  double Weigh(const Sequel& sequel);

  // The probability of a kidnap in the unwatched time, which starts anew.
  double TakeKidnapProbability(double log_ratio);

  double unwatched_s = 0;
  // A crowd or a short lidar lowers it.
  double usual_agreement = 0.8;
  // A view can continue only as much as the last one showed.
  double last_count = 1e3;
};

}  // namespace fleetloc
