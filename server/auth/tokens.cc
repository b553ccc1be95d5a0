#include "server/auth/tokens.h"

#include <fcntl.h>
#include <openssl/rand.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <set>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/functional/function_ref.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "core/base/status_macros.h"
#include "proto/digest.h"
#include "server/auth/files.h"
#include "server/base/log.h"
#include "server/base/name.h"
#include "server/base/periodic.h"

namespace fleetloc::server {
namespace {

constexpr std::array<absl::string_view, 3> kRoleNames = {"robot", "viewer", "operator"};

struct TokenLine {
  std::string hash;
  Caller caller;
};

struct TokenFile {
  std::vector<TokenLine> lines;
  // The first line that was left out.
  absl::Status problem;
};

TokenFile ParseTokenFile(const std::filesystem::path& path, absl::string_view text) {
  TokenFile file;
  int number = 0;
  for (absl::string_view line : absl::StrSplit(text, '\n')) {
    ++number;
    line = absl::StripAsciiWhitespace(line);
    if (line.empty() || line.front() == '#') continue;
    const std::vector<std::string> words = absl::StrSplit(line, absl::MaxSplits(' ', 2));
    const auto role =
        words.size() == 3 ? std::ranges::find(kRoleNames, words[1]) : kRoleNames.end();
    if (role != kRoleNames.end() && words[0].size() == 64 && ValidateName("name", words[2]).ok()) {
      file.lines.push_back({words[0], {words[2], static_cast<Role>(role - kRoleNames.begin())}});
    } else {
      // The line is not shown: someone may have pasted a token into it.
      file.problem.Update(absl::InvalidArgumentError(
          absl::StrCat(path.string(), ":", number, ": the line must be HASH ROLE NAME")));
    }
  }
  return file;
}

absl::StatusOr<std::vector<TokenLine>> ReadTokenFile(const std::filesystem::path& path) {
  FLEETLOC_ASSIGN_OR_RETURN(const std::string text, ReadCredentialsFile(path));
  TokenFile file = ParseTokenFile(path, text);
  FLEETLOC_RETURN_IF_ERROR(file.problem);
  return std::move(file.lines);
}

// Locks the folder, so that two commands at once cannot undo each other's revocations.
absl::Status EditTokenFile(const std::filesystem::path& folder,
                           absl::FunctionRef<absl::Status(std::vector<TokenLine>&)> edit) {
  const int lock = open(folder.c_str(), O_RDONLY | O_DIRECTORY);
  if (lock < 0) return absl::ErrnoToStatus(errno, "cannot open " + folder.string());
  const absl::Cleanup unlock = [lock] { close(lock); };
  flock(lock, LOCK_EX);

  absl::StatusOr<std::vector<TokenLine>> lines = ReadTokenFile(folder / kTokensFile);
  if (absl::IsNotFound(lines.status())) lines.emplace();
  FLEETLOC_RETURN_IF_ERROR(lines.status());
  FLEETLOC_RETURN_IF_ERROR(edit(*lines));
  std::string text =
      "# SHA-256 of the token, role, name. Edit with `fleetloc-server credentials`.\n";
  for (const auto& [hash, caller] : *lines) {
    absl::StrAppend(&text, hash, " ", RoleName(caller.role), " ", caller.name, "\n");
  }
  // It holds no secret, and the server may run as another user than this command.
  return ReplaceFile(folder / kTokensFile, text, 0644);
}

absl::StatusOr<std::string> NewToken() {
  std::string bits(32, '\0');
  if (RAND_bytes(reinterpret_cast<unsigned char*>(bits.data()), bits.size()) != 1) {
    return absl::InternalError("OpenSSL has no random numbers");
  }
  // The prefix lets scanners for leaked secrets recognize it.
  return "floc_" + absl::WebSafeBase64Escape(bits);
}

}  // namespace

const char* RoleName(Role role) { return kRoleNames[static_cast<int>(role)].data(); }

absl::StatusOr<std::vector<std::string>> AddTokens(const std::filesystem::path& folder,
                                                   const std::vector<Caller>& callers) {
  std::vector<std::string> tokens;
  const auto add = [&](std::vector<TokenLine>& lines) {
    std::set<std::string> names;
    for (const TokenLine& line : lines) names.insert(line.caller.name);
    for (const Caller& caller : callers) {
      FLEETLOC_RETURN_IF_ERROR(ValidateName("the name", caller.name));
      if (!names.insert(caller.name).second) {
        return absl::AlreadyExistsError(
            absl::StrCat("'", caller.name, "' has a token already; revoke it to make another"));
      }
      FLEETLOC_ASSIGN_OR_RETURN(tokens.emplace_back(), NewToken());
      lines.push_back({Sha256(tokens.back()), caller});
    }
    return absl::OkStatus();
  };
  FLEETLOC_RETURN_IF_ERROR(EditTokenFile(folder, add));
  return tokens;
}

absl::Status RevokeTokens(const std::filesystem::path& folder,
                          const std::vector<std::string>& names) {
  return EditTokenFile(folder, [&](std::vector<TokenLine>& lines) {
    for (const std::string& name : names) {
      if (std::erase_if(lines, [&](const auto& line) { return line.caller.name == name; }) == 0) {
        return absl::NotFoundError(absl::StrCat("'", name, "' has no token"));
      }
    }
    return absl::OkStatus();
  });
}

absl::StatusOr<std::vector<Caller>> ListTokens(const std::filesystem::path& folder) {
  FLEETLOC_ASSIGN_OR_RETURN(const std::vector<TokenLine> lines,
                            ReadTokenFile(folder / kTokensFile));
  std::vector<Caller> callers(lines.size());
  std::ranges::transform(lines, callers.begin(), &TokenLine::caller);
  return callers;
}

absl::StatusOr<std::unique_ptr<TokenRegistry>> TokenRegistry::Open(
    const std::filesystem::path& folder) {
  const std::filesystem::path path = folder / kTokensFile;
  FLEETLOC_RETURN_IF_ERROR(ReadTokenFile(path).status());
  auto registry = std::make_unique<TokenRegistry>();
  registry->Reload(path);
  registry->reloader_ =
      Repeat(std::chrono::milliseconds(500), [self = registry.get(), path] { self->Reload(path); });
  return registry;
}

std::optional<Caller> TokenRegistry::Find(absl::string_view token) const {
  // The time that a look-up by hash takes tells nothing about any token.
  const std::string hash = Sha256(token);
  const MutexLock lock(mutex_);
  const auto found = by_hash_.find(hash);
  return found == by_hash_.end() ? std::nullopt : std::optional(found->second);
}

void TokenRegistry::Reload(const std::filesystem::path& path) {
  absl::StatusOr<std::string> text = ReadCredentialsFile(path);
  // Running out of file descriptors says nothing about the file, and must not shut robots out.
  if (text == text_ || absl::IsResourceExhausted(text.status())) return;
  text_ = std::move(text);
  TokenFile file = text_.ok() ? ParseTokenFile(path, *text_) : TokenFile{.problem = text_.status()};
  if (!file.problem.ok()) {
    Log(LogLevel::kError, "tokens left out", {{"error", file.problem.message()}});
  }
  Log(LogLevel::kInfo, "tokens read", {{"count", absl::StrCat(file.lines.size())}});
  absl::flat_hash_map<std::string, Caller> by_hash;
  for (TokenLine& line : file.lines) by_hash[line.hash] = std::move(line.caller);
  const MutexLock lock(mutex_);
  by_hash_.swap(by_hash);
}

}  // namespace fleetloc::server
