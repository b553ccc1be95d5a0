#pragma once

#include <filesystem>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/command.h"
#include "client/cli/console.h"
#include "client/cli/served_map.h"
#include "client/replay/replayer.h"
#include "client/replay/run_summary.h"
#include "client/replay/scorer.h"
#include "client/replay/trajectory_writer.h"
#include "client/report/report.h"

namespace fleetloc::cli {

// Everything that a replay's rows turn into: the trajectory, the figures, the verdict and the
// report.
class ReplayResults {
 public:
  struct Flags {
    void AddTo(Command command);

    std::filesystem::path output;
    std::filesystem::path reference;
    std::filesystem::path report;
    bool json = false;
  };

  // Writes nothing yet, so that a replay that cannot start leaves earlier results as they are.
  static absl::StatusOr<ReplayResults> Prepare(const Flags& flags);

  // Call it before the first row. A report needs the maps' content.
  void SetMaps(std::vector<ServedMap> maps) { maps_ = std::move(maps); }

  absl::Status Add(replay::Row row);
  size_t rows() const { return run_.rows(); }

  // Prints the figures and the verdict, and writes the report.
  absl::Status Finish(const std::filesystem::path& log);

 private:
  ReplayResults() = default;

  std::vector<Figure> Figures() const;
  // The share of the scans on each of several maps.
  std::vector<Figure> MapFigures() const;
  absl::Status WriteReport(const std::filesystem::path& log);

  Flags flags_;
  std::vector<ServedMap> maps_;
  std::optional<replay::TrajectoryWriter> writer_;
  std::optional<replay::Scorer> scorer_;
  std::vector<report::Sample> samples_;

  replay::RunSummary run_;
  uint32_t jumps_ = 0;
  // The first few.
  std::vector<std::string> refusals_;
};

}  // namespace fleetloc::cli
