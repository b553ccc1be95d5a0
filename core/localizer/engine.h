#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "core/base/executor.h"
#include "core/localizer/correction.h"
#include "core/localizer/floors.h"
#include "core/localizer/localizer_state.h"
#include "core/sensor/placed_scans.h"
#include "fleetloc/v1/options.pb.h"

namespace fleetloc {

// The one step of the localizer, on input that has been validated. Localizer documents the calls.
class Engine {
 public:
  // `executor` must outlive this.
  Engine(std::vector<std::shared_ptr<const PreparedMap>> maps, v1::Options options,
         const Executor& executor, LocalizerState state);
  // Its members point at each other.
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  // Each drops the belief first.
  void StartAt(const GaussianPose& pose);
  void StartIn(const std::optional<Region>& region);

  void Track(const Observation& observation, Stages* stages);
  bool needs_search() const { return needs_search_; }
  bool Search();
  void SkipSearch();

  void Displace(const Pose& offset);
  void SetOptions(const v1::Options& options);
  void SetMap(size_t floor, std::shared_ptr<const PreparedMap> map);
  void SetCalibration(Calibration calibration);

  const LocalizerState& state() const { return state_; }
  const Floors& floors() const { return floors_; }
  const v1::Options& options() const { return options_; }
  const Executor& executor() const { return executor_; }
  std::vector<ClassifiedBeam> ClassifyLastScans() const;
  std::optional<PlacedScans> PlaceLastScans() const;
  size_t MemoryBytes() const;

 private:
  // What the robot's sensors say of one update, before the map is asked.
  struct Sensed {
    Movement wheels;
    Motion motion;
    // Whether the motion rests on the robot's recent scans too.
    bool witnessed = false;
    // See Symptoms.
    bool in_open = false;
    double kidnap_probability = 0;
  };

  Sensed Sense(const Observation& observation);
  double KidnapProbability(const Sensed& sensed);
  // Holds the hypotheses and their particles to what the options allow.
  void TrimHypotheses();
  // Spreads particles over the region, or over all floors.
  void Scatter();
  void PrepareHypotheses(const Sensed& sensed);
  bool PassGate(const Sensed& sensed);
  void LearnFrom(const Correction& correction, const Sensed& sensed);
  void CompareLidars(const Alignment& of_view, const MapTables& map);
  // Returns false if it was interrupted, with nothing changed.
  bool SearchIn(const std::optional<Region>& region);
  bool SearchIsDue(const Sensed& sensed);
  void Report();

  // One for each floor.
  std::vector<CorrectionInput> InputsFor(const Sensed& sensed, bool past_gate);
  // The leader's, or the last one's.
  size_t LikeliestFloor() const;
  double WallDepthM() const;
  bool IsSearchable() const;
  size_t MaxHypotheses() const;
  double PlacePrior() const;
  // Each use gets numbers of its own, which depend on nothing but the seed and the calls so far.
  Random NextRandom() { return Random(state_.seed).Fork(state_.step++); }

  v1::Options options_;
  const Executor& executor_;
  LocalizerState state_;

  // Of the present update.
  Sweeps sweeps_;
  Scans scans_;
  Floors floors_;
  MapAligner aligner_;
  bool needs_search_ = false;
};

}  // namespace fleetloc
