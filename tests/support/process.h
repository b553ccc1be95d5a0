#pragma once

#include <sys/types.h>

#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "tests/support/files.h"

namespace fleetloc::test {

struct Outcome {
  // 128 plus the signal's number for a process that a signal ended.
  int exit_code = 0;
  std::string out;
  std::string err;
};
std::ostream& operator<<(std::ostream& stream, const Outcome& outcome);

// A child process, which is killed with this object and with the thread that started it. It
// inherits no FLEETLOC_ variable; start it through `env` to set one.
class Process {
 public:
  explicit Process(std::vector<std::string> command);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t pid() const { return pid_; }
  bool running();
  void Signal(int signal);
  Outcome Wait();

  // So far.
  std::string out() const { return Slurp(folder_ / "out"); }
  std::string err() const { return Slurp(folder_ / "err"); }

  // Waits for `prefix` on standard output, and returns the rest of its line. Throws if the process
  // ends first.
  std::string AwaitLine(const std::string& prefix);

 private:
  void Reap(int options);

  TempFolder folder_;
  pid_t pid_;
  std::optional<int> exit_code_;
};

// The path of "fleetloc" or "fleetloc-server" in this build.
std::string Program(const std::string& name);

// Runs `fleetloc` to its end.
Outcome Fleetloc(std::vector<std::string> arguments);

// A real fleetloc-server on a free loopback port, with a store of its own.
class ServerProcess {
 public:
  // Returns once it serves. Flags may replace --state with their own, or with --redis. `limits` are
  // flags of prlimit(1).
  explicit ServerProcess(std::vector<std::string> flags = {}, std::vector<std::string> limits = {});

  const std::string& address() const { return address_; }
  Process& process() { return *process_; }

  // With SIGKILL.
  void Kill() { process_.reset(); }
  // Kills it if it runs, and starts it on the same port and store.
  void Restart();

 private:
  TempFolder state_;
  std::vector<std::string> flags_;
  std::vector<std::string> limits_;
  std::string address_ = "127.0.0.1:0";
  std::optional<Process> process_;
};

}  // namespace fleetloc::test
