#include "server/app/command_line.h"

#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <iostream>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "CLI/CLI.hpp"
#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "core/base/status_macros.h"
#include "google/protobuf/stubs/logging.h"
#include "grpc/support/log.h"
#include "server/app/commands.h"
#include "server/app/settings_file.h"
#include "server/base/log.h"

namespace fleetloc::server {
namespace {

struct Arguments {
  Config config{.listen = "127.0.0.1:50051"};
  std::string log_level = "info";
  std::string log_format = isatty(STDERR_FILENO) ? "text" : "json";

  std::string folder;
  std::vector<std::string> hosts;
  std::map<Role, std::vector<std::string>> new_names;
  std::vector<std::string> revoked_names;
};

const std::map<std::string, LogLevel>& LogLevels() {
  static const std::map<std::string, LogLevel> levels = {{"debug", LogLevel::kDebug},
                                                         {"info", LogLevel::kInfo},
                                                         {"warning", LogLevel::kWarning},
                                                         {"error", LogLevel::kError}};
  return levels;
}

std::string EnvironmentName(const std::string& flag) {
  return "FLEETLOC_SERVER_" +
         absl::AsciiStrToUpper(absl::StrReplaceAll(flag.substr(2), {{"-", "_"}}));
}

void AddSettings(CLI::App& app, Arguments& arguments) {
  const auto add = [&](const std::string& flag, auto& value, const char* help) {
    return app.add_option(flag, value, help)->capture_default_str()->envname(EnvironmentName(flag));
  };
  const auto add_number = [&]<typename Number>(const char* flag, Number& value, double least,
                                               double most, const char* help) {
    add(flag, value, help)->check(CLI::Range(Number(least), Number(most)).description(""));
  };
  Config& config = arguments.config;
  add("--listen", config.listen, "HOST:PORT; off loopback it needs --credentials");
  add("--state", config.state,
      "Folder of the SQLite store, or :memory: [default: ~/.local/state/fleetloc]");
  add("--redis", config.redis, "Keep state in Redis: redis://[[USER]:PASSWORD@]HOST[:PORT][/DB]");
  app.add_flag("--trust-redis", config.trust_redis,
               "Accept a Redis that shows no way of keeping its data")
      ->envname(EnvironmentName("--trust-redis"));
  add("--credentials", config.credentials, "Folder with the certificate and tokens; turns TLS on");
  app.add_flag("--insecure", config.insecure, "Allow listening off loopback without credentials")
      ->envname(EnvironmentName("--insecure"));
  add("--metrics", config.metrics, "HOST:PORT on which to serve Prometheus metrics");
  add("--log-level", arguments.log_level, "Least level logged")->check(CLI::IsMember(LogLevels()));
  add("--log-format", arguments.log_format, "Text on a terminal, else JSON")
      ->check(CLI::IsMember({"text", "json"}));

  FleetSettings& fleet = config.fleet;
  add_number("--threads", config.threads, 0, 1024, "Threads that localize; 0: one for each core");
  add_number("--checkpoint-interval-s", fleet.checkpoint_interval_s, 0.01, 3600,
             "How often beliefs are stored");
  add_number("--idle-timeout-s", fleet.idle_timeout_s, 0.01, 1e9,
             "A session that is idle this long leaves memory");
  add_number("--expire-after-s", fleet.expire_after_s, 0, 1e9,
             "A session without a request for this long is deleted; 0: never");
  add_number("--recorder-kb", fleet.recorder_kb, 0, 1e6, "Flight recorder of each session; 0: off");
  add("--gather-evidence", fleet.gather_evidence, "Learn from the robots' scans how maps change");
  add_number("--publish-interval-s", fleet.publish_interval_s, 0, 1e9,
             "How often each map's proposal is published; 0: only by an operator");
  add_number("--kept-map-versions", fleet.kept_map_versions, 1, 1000,
             "Versions of a map that its history keeps");
  add_number(
      "--max-memory-mb", fleet.max_memory_mb, 0, 1e9,
      "For maps, sessions and calls; 0: up to three quarters of the machine's or container's");
  add_number("--max-message-mb", config.max_message_mb, 4, 1024, "Largest request");
  add_number("--max-map-cells", fleet.max_map_cells, 1, 1e9, "Largest grid");
  add_number("--max-maps", fleet.max_maps, 1, 1e6, "Most maps");
  add_number("--max-sessions", fleet.max_sessions, 1, 1e7, "Most sessions in memory");
  add_number("--max-particles", fleet.max_particles, 1, 1e6, "Most particles of a session");
  add_number("--max-watchers", fleet.max_watchers, 1, 1e4, "Most streams at once");
  add_number("--max-queued-calls", fleet.max_queued_calls, 1, 1e7, "Most calls that wait or run");
  app.set_config("--config", "", "YAML file of settings, such as `max-sessions: 500`");
  app.config_formatter(std::make_shared<SettingsFile>(app));
}

CLI::App* AddCredentialsCommand(CLI::App& credentials, Arguments& arguments, const char* name,
                                const char* help, const std::string& example) {
  CLI::App* command = credentials.add_subcommand(name, help);
  command->add_option("folder", arguments.folder, "The credentials folder")->required();
  return command->footer("Example:\n  fleetloc-server credentials " + example);
}

void AddCredentialsCommands(CLI::App& app, Arguments& arguments) {
  CLI::App& credentials =
      *app.add_subcommand("credentials", "Create, list and revoke tokens")
           ->require_subcommand(1)
           ->footer("Example:\n  fleetloc-server credentials create secrets --operator admin");
  CLI::App* create = AddCredentialsCommand(
      credentials, arguments, "create",
      "Make a certificate, unless there is one, and tokens, which are printed once",
      "create secrets --host loc.example.com --operator admin --robot amr-1 amr-2");
  create->add_option("--host", arguments.hosts, "Names or IP addresses by which clients connect");
  create->add_option("--robot", arguments.new_names[Role::kRobot], "Robots, by session name");
  create->add_option("--viewer", arguments.new_names[Role::kViewer], "Who may read everything");
  create->add_option("--operator", arguments.new_names[Role::kOperator], "Who may do everything");
  AddCredentialsCommand(credentials, arguments, "list", "Print who has a token", "list secrets");
  AddCredentialsCommand(credentials, arguments, "revoke",
                        "Revoke tokens; a running server follows within a second",
                        "revoke secrets amr-2")
      ->add_option("names", arguments.revoked_names, "Whose tokens")
      ->required();
}

absl::Status RunCredentialsCommand(const CLI::App& credentials, const Arguments& arguments) {
  if (credentials.got_subcommand("list")) return PrintTokenHolders(arguments.folder);
  if (credentials.got_subcommand("revoke")) {
    return RevokeTokens(arguments.folder, arguments.revoked_names);
  }
  std::vector<Caller> callers;
  for (const auto& [role, names] : arguments.new_names) {
    for (const std::string& name : names) callers.push_back({name, role});
  }
  return CreateCredentials(arguments.folder, arguments.hosts, callers);
}

// As the XDG Base Directory Specification has it.
absl::StatusOr<std::string> DefaultStateFolder() {
  if (const char* state = std::getenv("XDG_STATE_HOME"); state != nullptr && *state == '/') {
    return std::string(state) + "/fleetloc";
  }
  if (const char* home = std::getenv("HOME")) return std::string(home) + "/.local/state/fleetloc";
  return absl::InvalidArgumentError("HOME is not set; give --state or --redis");
}

absl::Status RunServer(const Arguments& arguments) {
  Config config = arguments.config;
  if (config.listen.empty()) return absl::InvalidArgumentError("--listen must be HOST:PORT");
  if (config.state.empty() && config.redis.empty()) {
    FLEETLOC_ASSIGN_OR_RETURN(config.state, DefaultStateFolder());
  }
  const sigset_t signals = StopSignals();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  // The server outlives whoever reads its log.
  std::signal(SIGPIPE, SIG_IGN);

  StartLogging(LogLevels().at(arguments.log_level),
               arguments.log_format == "json" ? LogFormat::kJson : LogFormat::kText);
  gpr_set_log_function([](gpr_log_func_args* entry) {
    Log(LogLevel::kWarning, "gRPC", {{"error", entry->message}});
  });
  google::protobuf::SetLogHandler([](auto, const char*, int, const std::string& message) {
    Log(LogLevel::kWarning, "protobuf", {{"error", message}});
  });
  absl::Status status = ServeUntilSignal(config);
  StopLogging();
  return status;
}

}  // namespace

int RunCommandLine(int argc, char** argv) {
  CLI::App app("Localizes a fleet of robots on known maps.", "fleetloc-server");
  app.footer(
      "A flag overrides the --config file, which overrides the environment.\n\nExamples:\n"
      "  fleetloc-server\n"
      "  fleetloc-server credentials create secrets --host loc.example.com --operator admin\n"
      "  fleetloc-server --listen 0.0.0.0:50051 --credentials secrets --state state");
  app.set_version_flag("--version", FLEETLOC_VERSION);
  app.require_subcommand(0, 1);
  Arguments arguments;
  AddSettings(app, arguments);
  AddCredentialsCommands(app, arguments);
  app.add_subcommand("health", "Exit with 0 if the server with these settings is serving")
      ->fallthrough()
      ->footer("Example:\n  fleetloc-server health --listen 127.0.0.1:50051");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ConfigError& error) {
    std::cerr << "fleetloc-server: " << error.what() << '\n';
    return 2;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }

  const CLI::App& credentials = *app.get_subcommand("credentials");
  const absl::Status status = credentials.parsed() ? RunCredentialsCommand(credentials, arguments)
                              : app.got_subcommand("health") ? CheckHealth(arguments.config)
                                                             : RunServer(arguments);
  if (status.ok()) return 0;
  std::cerr << "fleetloc-server: " << status.message() << '\n';
  return 1;
}

}  // namespace fleetloc::server
