#include "tests/support/process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "absl/strings/match.h"
#include "tests/support/checks.h"

namespace fleetloc::test {

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome) {
  return stream << "exit code " << outcome.exit_code << "\nout: " << outcome.out.substr(0, 2000)
                << "\nerr: " << outcome.err.substr(0, 4000);
}

Process::Process(std::vector<std::string> command) {
  // The child of a threaded process must not allocate, so all is prepared here.
  std::vector<char*> arguments(command.size() + 1);
  std::ranges::transform(command, arguments.begin(), [](std::string& each) { return each.data(); });
  std::vector<char*> environment;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (!absl::StartsWith(*variable, "FLEETLOC_")) environment.push_back(*variable);
  }
  environment.push_back(nullptr);
  const std::string out_path = folder_ / "out";
  const std::string err_path = folder_ / "err";

  pid_ = fork();
  if (pid_ < 0) throw std::system_error(errno, std::generic_category(), "fork");
  if (pid_ > 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
  dup2(creat(out_path.c_str(), 0600), STDOUT_FILENO);
  dup2(creat(err_path.c_str(), 0600), STDERR_FILENO);
  closefrom(STDERR_FILENO + 1);
  execvpe(arguments[0], arguments.data(), environment.data());
  _exit(127);
}

Process::~Process() {
  Signal(SIGKILL);
  Reap(0);
}

void Process::Reap(int options) {
  int status = 0;
  if (exit_code_ || waitpid(pid_, &status, options) != pid_) return;
  exit_code_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

bool Process::running() {
  Reap(WNOHANG);
  return !exit_code_;
}

void Process::Signal(int signal) {
  if (running()) kill(pid_, signal);
}

Outcome Process::Wait() {
  Reap(0);
  return {exit_code_.value(), out(), err()};
}

std::string Process::AwaitLine(const std::string& prefix) {
  std::optional<std::string> rest;
  const auto printed_or_ended = [&] {
    const bool ended = !running();
    const std::string text = out();
    const size_t begin = text.find(prefix);
    const size_t end = text.find('\n', begin);
    if (end != std::string::npos) rest = text.substr(0, end).substr(begin + prefix.size());
    return rest || ended;
  };
  if (Eventually(printed_or_ended) && rest) return *rest;
  throw std::runtime_error("the process did not print '" + prefix + "': " + out() + err());
}

std::string Program(const std::string& name) {
  // Test programs are in the build's tests folder.
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() / name;
}

Outcome Fleetloc(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), Program("fleetloc"));
  return Process(std::move(arguments)).Wait();
}

ServerProcess::ServerProcess(std::vector<std::string> flags, std::vector<std::string> limits)
    : flags_(std::move(flags)), limits_(std::move(limits)) {
  if (std::ranges::count(flags_, "--state") + std::ranges::count(flags_, "--redis") == 0) {
    flags_.insert(flags_.end(), {"--state", state_.path()});
  }
  Restart();
}

void ServerProcess::Restart() {
  std::vector<std::string> command = {Program("fleetloc-server"), "--listen", address_};
  command.insert(command.end(), flags_.begin(), flags_.end());
  if (!limits_.empty()) {
    command.insert_range(command.begin(), limits_);
    command.insert(command.begin(), "prlimit");
  }
  address_ = process_.emplace(std::move(command)).AwaitLine("listening on ");
}

}  // namespace fleetloc::test
