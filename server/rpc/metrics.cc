#include "server/rpc/metrics.h"

#include <map>
#include <optional>
#include <vector>

#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"
#include "net/http_server.h"
#include "prometheus/counter.h"
#include "prometheus/gauge.h"
#include "prometheus/histogram.h"
#include "prometheus/registry.h"
#include "prometheus/text_serializer.h"
#include "proto/names.h"
#include "server/rpc/methods.h"

namespace fleetloc::server {
namespace {

// A robot that is switched off, or has moved to another replica, must not stay "lost" here.
constexpr double kSilentAfterS = 30;

std::map<std::string, int> CountByState(const std::vector<v1::SessionSummary>& sessions) {
  std::map<std::string, int> counts = {{"silent", 0}};
  for (int state = v1::STATE_SEARCHING; state <= v1::State_MAX; ++state) {
    counts[StateName(static_cast<v1::State>(state))] = 0;
  }
  for (const v1::SessionSummary& session : sessions) {
    ++counts[session.idle_s() > kSilentAfterS ? "silent" : StateName(session.estimate().state())];
  }
  return counts;
}

}  // namespace

// Reads the fleet's state when it is scraped, so that updates need not keep gauges.
class FleetCollector {
 public:
  FleetCollector(Fleet& fleet, Connections& connections)
      : fleet_(fleet), connections_(connections) {}

  std::vector<prometheus::MetricFamily> Collect() const {
    prometheus::Registry registry;
    const auto gauge = [&](const char* name, const char* help) -> auto& {
      return prometheus::BuildGauge().Name(name).Help(help).Register(registry);
    };
    auto& sessions = gauge("fleetloc_sessions", "Sessions in memory, by state.");
    for (const auto& [state, count] : CountByState(fleet_.sessions().InMemory())) {
      sessions.Add({{"state", state}}).Set(count);
    }
    const Resources& resources = fleet_.resources();
    auto& used = gauge("fleetloc_quota_used", "How much of a limit is in use.");
    auto& limit = gauge("fleetloc_quota_limit", "The limit.");
    for (const auto& [name, quota] : {std::pair{"memory_bytes", &resources.memory_bytes},
                                      {"sessions", &resources.sessions},
                                      {"watchers", &resources.watchers},
                                      {"queued_calls", &resources.queued_calls}}) {
      used.Add({{"quota", name}}).Set(quota->used());
      limit.Add({{"quota", name}}).Set(quota->limit());
    }
    used.Add({{"quota", "connections"}}).Set(connections_.Count());
    limit.Add({{"quota", "connections"}}).Set(connections_.limit());
    gauge("fleetloc_store_reachable", "0 while Redis is out of reach.")
        .Add({})
        .Set(resources.store->reachable() ? 1 : 0);
    const auto counter = [&](const char* name, const char* help, uint64_t count) {
      prometheus::BuildCounter().Name(name).Help(help).Register(registry).Add({}).Increment(count);
    };
    counter("fleetloc_checkpoint_failures_total", "Checkpoints that the store could not take.",
            fleet_.upkeep().failed_checkpoints());
    counter("fleetloc_evidence_dropped_total",
            "Passes of robots that were not counted as evidence, for want of memory or a store.",
            resources.passes.dropped());
    counter("fleetloc_connections_dropped_total", "Connections that had to make room for another.",
            connections_.evictions());
    return registry.Collect();
  }

 private:
  Fleet& fleet_;
  Connections& connections_;
};

struct Metrics::Impl {
  Impl(Fleet& fleet, Connections& connections) : collector(fleet, connections) {}

  net::HttpResponse Respond(const net::HttpRequest& request) const {
    if (request.path != "/metrics") return net::HttpResponse::Text(404, "try /metrics");
    const prometheus::TextSerializer text;
    return {.headers = {{"Content-Type", "text/plain; version=0.0.4; charset=utf-8"}},
            .body = text.Serialize(registry->Collect()) + text.Serialize(collector.Collect())};
  }

  prometheus::Counter& Calls(const char* method, absl::StatusCode code) {
    return calls.Add({{"method", method}, {"code", absl::StatusCodeToString(code)}});
  }

  prometheus::Histogram& Durations(const char* searched) {
    return durations.Add({{"searched", searched}},
                         prometheus::Histogram::BucketBoundaries{0.0001, 0.0003, 0.001, 0.003, 0.01,
                                                                 0.02, 0.05, 0.1, 0.3, 1, 3, 10});
  }

  FleetCollector collector;
  std::shared_ptr<prometheus::Registry> registry = std::make_shared<prometheus::Registry>();
  prometheus::Family<prometheus::Counter>& calls = prometheus::BuildCounter()
                                                       .Name("fleetloc_calls_total")
                                                       .Help("Calls that have ended.")
                                                       .Register(*registry);
  prometheus::Family<prometheus::Histogram>& durations =
      prometheus::BuildHistogram()
          .Name("fleetloc_update_seconds")
          .Help("Time from an update's arrival to its reply, waiting included.")
          .Register(*registry);
  // Looked up once, because a look-up by labels allocates.
  prometheus::Counter& updates = Calls(method::kUpdate.name, absl::StatusCode::kOk);
  prometheus::Histogram& tracking_durations = Durations("false");
  prometheus::Histogram& search_durations = Durations("true");
  std::unique_ptr<net::HttpServer> http;
};

Metrics::Metrics(Fleet& fleet, Connections& connections)
    : impl_(std::make_unique<Impl>(fleet, connections)) {}

Metrics::~Metrics() = default;

absl::Status Metrics::Expose(const std::string& address) {
  constexpr int kMaxScrapers = 32;
  const std::optional<Address> parsed = Address::Parse(address);
  if (!parsed) {
    return absl::InvalidArgumentError(
        absl::StrCat("--metrics is '", address, "'; it must be HOST:PORT, as in 127.0.0.1:9464"));
  }
  FLEETLOC_ASSIGN_OR_RETURN(impl_->http,
                            net::HttpServer::Start({.address = *parsed,
                                                    .max_connections = kMaxScrapers,
                                                    .respond = [this](const auto& request) {
                                                      return impl_->Respond(request);
                                                    }}));
  return absl::OkStatus();
}

void Metrics::CountCall(const char* method, absl::StatusCode code) {
  impl_->Calls(method, code).Increment();
}

void Metrics::CountUpdate(std::chrono::duration<double> duration, bool searched) {
  impl_->updates.Increment();
  (searched ? impl_->search_durations : impl_->tracking_durations).Observe(duration.count());
}

}  // namespace fleetloc::server
