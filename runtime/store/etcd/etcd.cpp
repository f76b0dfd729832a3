#include "runtime/store/etcd/etcd.hpp"

#include <thread>

#include <httplib.h>

#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "actors/model/store_keys.hpp"
#include "runtime/os/files.hpp"

namespace heddle {
namespace {

using nlohmann::json;
using std::chrono::milliseconds;

// The gateway writes 64-bit numbers as strings, and leaves out whatever is zero or empty.
int64_t numberIn(const json& object, const char* field) {
  return std::stoll(object.value(field, "0"));
}

std::string bytesIn(const json& object, const char* field) {
  std::string bytes;
  absl::Base64Unescape(object.value(field, ""), &bytes);
  return bytes;
}

// A streamed call, as the renewal of a lease is, has its error one level down.
std::string messageOf(const json& problem) {
  const bool nested = problem.contains("error") && problem["error"].is_object();
  return (nested ? problem["error"] : problem).value("message", "an error");
}

// gRPC's codes for a request that trying again would not mend.
bool isFinal(const json& problem) {
  constexpr std::array kCodes{3, 5, 7, 8, 11, 12, 16};
  return std::ranges::count(kCodes, problem.value("code", 0)) > 0 &&
         !absl::StrContains(messageOf(problem), "too many requests");
}

// The token has expired, users or roles have changed since it was made, or there was none.
bool wantsLogin(const std::string& message) {
  return absl::StrContains(message, "invalid auth token") ||
         absl::StrContains(message, "revision of auth store is old") ||
         absl::StrContains(message, "revision in header is old") ||
         absl::StrContains(message, "user name is empty");
}

[[noreturn]] void throwRefusal(const std::string& message, std::string_view prefix) {
  if (absl::StrContains(message, "has been compacted")) {
    throw EtcdCompacted("etcd refused: {}; try again", message);
  }
  std::string remedy;
  if (absl::StrContains(message, "space exceeded")) {
    remedy = "; compact and defragment it, or raise its quota, then disarm its alarm";
  } else if (absl::StrContains(message, "permission denied")) {
    remedy = fmt::format("; give etcd.user a role that may read and write the prefix {}:", prefix);
  } else if (absl::StrContains(message, "authentication failed") || wantsLogin(message)) {
    remedy = "; set etcd.user and etcd.password_file to a user of etcd's and its password";
  }
  throw Error("etcd refused: {}{}", message, remedy);
}

// Why an answer is not JSON. Empty if nothing tells.
std::string diagnosisOf(httplib::Error error, std::string_view text) {
  if (error == httplib::Error::SSLServerVerification) {
    return "its certificate does not pass etcd.ca_file, or names another host";
  }
  if (text.starts_with("404 page not found")) {
    return "its JSON gateway is off; put 'enable-grpc-gateway: true' in its configuration file, "
           "or start it with --enable-grpc-gateway";
  }
  if (text.starts_with("CommonName of client")) {
    return "it authenticates users, and then takes no client certificate that has a Common Name; "
           "give etcd.cert_file one without";
  }
  return "";
}

// Read at each login, so that it can be changed under a running manager.
std::string passwordIn(const Path& file) {
  constexpr size_t kMostPasswordBytes = 4096;
  const std::string text = readFile(file, kMostPasswordBytes);
  std::string password = text.substr(0, text.find_first_of("\r\n"));
  const json value = password;
  if (password.empty() || value.dump(-1, ' ', false, json::error_handler_t::ignore) !=
                              value.dump(-1, ' ', false, json::error_handler_t::replace)) {
    throw Error("the first line of {} must be the password of etcd.user, in UTF-8", file.string());
  }
  return password;
}

uint64_t metricIn(const std::string& metrics, std::string_view name) {
  const std::string start = fmt::format("\n{} ", name);
  const size_t at = metrics.find(start);
  return at == std::string::npos ? 0
                                 : static_cast<uint64_t>(std::max(
                                       0.0, std::strtod(&metrics[at + start.size()], nullptr)));
}

}  // namespace

class Etcd::Members {
public:
  Members(wire::EtcdSettings::Reader settings, milliseconds tryTime, milliseconds patience)
      : settings_(settings),
        addresses_(strings(settings.getMembers())),
        tryTime_(tryTime),
        patience_(patience),
        mustLogIn_(settings.hasUser()) {
    for (const auto file : {settings.getCaFile(), settings.getCertFile(), settings.getKeyFile()}) {
      if (file.size() > 0) {
        openFile(str(file), O_RDONLY);
      }
    }
    for (const std::string& address : addresses_) {
      auto& client =
          clients_.emplace_back((settings.hasCaFile() ? "https://" : "http://") + address,
                                str(settings.getCertFile()), str(settings.getKeyFile()));
      if (!client.is_valid()) {
        throw Error("etcd.cert_file and etcd.key_file are not a certificate and its key, as PEM");
      }
      client.set_ca_cert_path(str(settings.getCaFile()));
      client.set_keep_alive(true);
      client.set_tcp_nodelay(true);
    }
  }

  json call(const char* method, const json& request) {
    const auto deadline = std::chrono::steady_clock::now() + patience_;
    const std::string body = request.dump();
    milliseconds tryTime = tryTime_;
    problem_.clear();
    for (size_t tries = 1;; ++tries) {
      if (auto answer = tryAsUser(method, body, tryTime)) {
        return std::move(*answer);
      }
      const size_t failed = std::exchange(current_, (current_ + 1) % clients_.size());
      if (stop.stop_requested() ||
          (tries >= clients_.size() && std::chrono::steady_clock::now() >= deadline)) {
        throw EtcdSilent("etcd is not answering at " +
                         (problem_.empty()
                              ? addresses_[failed] + ": check that it runs, and has "
                                                     "a quorum and the same TLS settings"
                              : problem_));
      }
      if (tries % clients_.size() == 0) {
        tryTime = std::min(2 * tryTime, patience_);  // It may only be slow.
        std::this_thread::sleep_for(milliseconds(100));
      }
    }
  }

  // Of the member that last answered. Empty if it does not now.
  std::string metrics() {
    const auto result = client(tryTime_).Get("/metrics", {{"Accept-Encoding", "identity"}});
    return result ? result->body : "";
  }

  int64_t revision = 0;
  std::stop_token stop;

private:
  httplib::Client& client(milliseconds limit) {
    httplib::Client& client = clients_[current_];
    client.set_connection_timeout(limit);
    client.set_read_timeout(limit);
    client.set_write_timeout(limit);
    return client;
  }

  // Nothing, with `problem_` set if the cause is known, unless the member answers with JSON.
  std::optional<json> post(const char* method, const std::string& body, milliseconds limit) {
    httplib::Request request;
    request.method = "POST";
    request.path = fmt::format("/v3/{}", method);
    request.body = body;
    request.set_header("Content-Type", "application/json");
    if (!token_.empty()) {
      request.set_header("Authorization", token_);
    }
    // The gateway ends an error with a trailer, on which httplib fails. So the text is what counts.
    std::string text;
    request.content_receiver = [&text](const char* bytes, size_t size, uint64_t, uint64_t) {
      text.append(bytes, size);
      return true;
    };
    const httplib::Error error = client(limit).send(request).error();
    if (json answer = json::parse(text, nullptr, false); answer.is_object()) {
      return answer;
    }
    if (const std::string diagnosis = diagnosisOf(error, text); !diagnosis.empty()) {
      problem_ = fmt::format("{}: {}", addresses_[current_], diagnosis);
    }
    return std::nullopt;
  }

  static bool isProblem(const json& answer) {
    return answer.contains("error") || answer.contains("code");
  }

  // False if another try may do better. Throws Error if none would.
  bool accept(const std::optional<json>& answer) {
    if (answer && isProblem(*answer)) {
      if (isFinal(*answer) || (!settings_.hasUser() && wantsLogin(messageOf(*answer)))) {
        throwRefusal(messageOf(*answer), view(settings_.getPrefix()));
      }
      problem_ = fmt::format("{}: {}", addresses_[current_], messageOf(*answer));
      return false;
    }
    return answer.has_value();
  }

  bool logIn(milliseconds limit) {
    constexpr milliseconds kHashingTime{2000};  // etcd checks a password slowly, on purpose.
    token_.clear();
    const json request{{"name", str(settings_.getUser())},
                       {"password", passwordIn(str(settings_.getPasswordFile()))}};
    const auto answer = post("auth/authenticate", request.dump(), std::max(limit, kHashingTime));
    // So that managers can be given their user before etcd begins to ask for one.
    if (answer && absl::StrContains(messageOf(*answer), "authentication is not enabled")) {
      return true;
    }
    if (!accept(answer)) {
      return false;
    }
    token_ = answer->value("token", "");
    return true;
  }

  std::optional<json> tryAsUser(const char* method, const std::string& body, milliseconds limit) {
    constexpr int kMostLogins = 2;
    for (int logins = 0; !mustLogIn_ || (logins++ < kMostLogins && logIn(limit));) {
      auto answer = post(method, body, limit);
      mustLogIn_ = settings_.hasUser() && answer && wantsLogin(messageOf(*answer));
      if (mustLogIn_) {
        problem_ = fmt::format("{}: {}", addresses_[current_], messageOf(*answer));
        continue;
      }
      if (!accept(answer)) {
        break;
      }
      revision = answer->contains("header") ? numberIn((*answer)["header"], "revision") : revision;
      return answer;
    }
    return std::nullopt;
  }

  wire::EtcdSettings::Reader settings_;
  std::vector<std::string> addresses_;
  std::vector<httplib::Client> clients_;
  size_t current_ = 0;
  milliseconds tryTime_;
  milliseconds patience_;
  bool mustLogIn_;
  std::string token_;
  std::string problem_;  // The latest that a member gave during this call, after its address.
};

Etcd::Etcd(EtcdSettings settings, milliseconds tryTime, milliseconds patience)
    : settings_(std::move(settings)),
      prefix_(str(settings_->getPrefix()) + ":"),  // So that no cluster's keys begin another's.
      members_(std::make_unique<Members>(*settings_, tryTime, patience)) {}

Etcd::~Etcd() = default;

Etcd::Page Etcd::range(const Range& range, size_t limit) {
  const json answer =
      members_->call("kv/range", {{"key", absl::Base64Escape(prefix_ + range.from)},
                                  {"range_end", absl::Base64Escape(prefix_ + range.until)},
                                  {"limit", limit},
                                  {"revision", range.revision},
                                  {"keys_only", range.keysOnly}});
  Page page{{}, answer.value("more", false)};
  for (const json& pair : answer.value("kvs", json::array())) {
    page.pairs.push_back({bytesIn(pair, "key").substr(prefix_.size()), bytesIn(pair, "value"),
                          numberIn(pair, "create_revision"), numberIn(pair, "mod_revision"),
                          numberIn(pair, "version")});
  }
  return page;
}

bool Etcd::transact(const std::vector<Condition>& conditions,
                    const std::vector<Operation>& operations) {
  const auto encoded = [this](const std::string& key) { return absl::Base64Escape(prefix_ + key); };
  json request;
  for (const auto& [key, value] : conditions) {
    request["compare"].push_back(
        value ? json{{"key", encoded(key)},
                     {"target", "VALUE"},
                     {"value", absl::Base64Escape(*value)}}
              : json{{"key", encoded(key)}, {"target", "CREATE"}, {"create_revision", 0}});
  }
  for (const Operation& operation : operations) {
    json& entry = request["success"].emplace_back();
    if (operation.eraseUntil.empty()) {
      entry["request_put"] = {{"key", encoded(operation.key)},
                              {"value", absl::Base64Escape(operation.value)},
                              {"lease", std::to_string(operation.lease)}};
    } else {
      entry["request_delete_range"] = {{"key", encoded(operation.key)},
                                       {"range_end", encoded(operation.eraseUntil)}};
    }
  }
  return members_->call("kv/txn", request).value("succeeded", false);
}

void Etcd::compact(int64_t revision) {
  members_->call("kv/compaction", {{"revision", revision}});
}

bool Etcd::holdsOtherKeys() {
  const auto holdsAny = [this](const std::string& from, const std::string& until) {
    return members_
        ->call("kv/range", {{"key", absl::Base64Escape(from)},
                            {"range_end", absl::Base64Escape(until)},
                            {"limit", 1},
                            {"keys_only", true}})
        .contains("kvs");
  };
  const std::string unbounded(1, '\0');
  try {
    return holdsAny(unbounded, prefix_) || holdsAny(keys::endOf(prefix_), unbounded);
  } catch (const Error&) {
    return false;
  }
}

// Only the metrics tell the quota, and they need no rights.
std::optional<Etcd::Space> Etcd::space() {
  const std::string metrics = members_->metrics();
  const Space space{metricIn(metrics, "etcd_server_quota_backend_bytes"),
                    metricIn(metrics, "etcd_mvcc_db_total_size_in_bytes"),
                    metricIn(metrics, "etcd_mvcc_db_total_size_in_use_in_bytes")};
  return space.quota > 0 && space.file > 0 ? std::optional(space) : std::nullopt;
}

void Etcd::giveUpOn(std::stop_token stop) {
  members_->stop = std::move(stop);
}

int64_t Etcd::grantLease(std::chrono::seconds lifetime) {
  return numberIn(members_->call("lease/grant", {{"TTL", lifetime.count()}}), "ID");
}

std::chrono::seconds Etcd::renewLease(int64_t lease) {
  const json answer = members_->call("lease/keepalive", {{"ID", std::to_string(lease)}});
  return std::chrono::seconds(numberIn(answer.value("result", json::object()), "TTL"));
}

void Etcd::revokeLease(int64_t lease) {
  members_->call("lease/revoke", {{"ID", std::to_string(lease)}});
}

int64_t Etcd::revision() const {
  return members_->revision;
}

std::string Etcd::name() const {
  return fmt::format("etcd://{}{}", fmt::join(strings(settings_->getMembers()), ","),
                     view(settings_->getPrefix()));
}

}  // namespace heddle
