#include "runtime/store/etcd/etcd.hpp"

#include <thread>

#include <httplib.h>

#include <absl/strings/escaping.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "actors/model/error.hpp"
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

// gRPC's codes for a request that trying again would not mend.
bool isFinal(const json& problem) {
  constexpr std::array kCodes{3, 5, 7, 8, 11, 12, 16};
  return std::ranges::count(kCodes, problem.value("code", 0)) > 0 &&
         problem.value("message", "").find("too many requests") == std::string::npos;
}

}  // namespace

class Etcd::Members {
public:
  Members(wire::EtcdSettings::Reader settings, milliseconds tryTime, milliseconds patience)
      : addresses_(strings(settings.getMembers())), tryTime_(tryTime), patience_(patience) {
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
    for (size_t tries = 1;; ++tries, current_ = (current_ + 1) % clients_.size()) {
      std::string problem;
      if (auto answer = tryOnce(method, body, tryTime, problem)) {
        return std::move(*answer);
      }
      if (tries >= clients_.size() && std::chrono::steady_clock::now() >= deadline) {
        throw EtcdSilent(
            fmt::format("etcd is not answering at {}: {}", addresses_[current_], problem));
      }
      if (tries % clients_.size() == 0) {
        tryTime = std::min(2 * tryTime, patience_);  // It may only be slow.
        std::this_thread::sleep_for(milliseconds(100));
      }
    }
  }

  int64_t revision = 0;

private:
  std::optional<json> tryOnce(const char* method, const std::string& body, milliseconds limit,
                              std::string& problem) {
    httplib::Client& client = clients_[current_];
    client.set_connection_timeout(limit);
    client.set_read_timeout(limit);
    client.set_write_timeout(limit);
    httplib::Request request;
    request.method = "POST";
    request.path = fmt::format("/v3/{}", method);
    request.body = body;
    request.set_header("Content-Type", "application/json");
    // The gateway ends an error with a trailer, on which httplib fails. So the text is what counts.
    std::string text;
    request.content_receiver = [&text](const char* bytes, size_t size, uint64_t, uint64_t) {
      text.append(bytes, size);
      return true;
    };
    const httplib::Error error = client.send(request).error();
    json answer = json::parse(text, nullptr, false);
    if (error == httplib::Error::SSLServerVerification) {
      problem = "its certificate does not pass etcd.ca_file, or names another host";
    } else if (!answer.is_object()) {
      problem = "check that it runs, and has a quorum and the same TLS settings";
    } else if (!answer.contains("error") && !answer.contains("code")) {
      revision = answer.contains("header") ? numberIn(answer["header"], "revision") : revision;
      return answer;
    } else if (problem = answer.value("message", "an error"); isFinal(answer)) {
      throw Error("etcd refused: {}{}", problem,
                  problem.find("space exceeded") == std::string::npos
                      ? ""
                      : "; compact and defragment it, or raise its quota, then disarm its alarm");
    }
    return std::nullopt;
  }

  std::vector<std::string> addresses_;
  std::vector<httplib::Client> clients_;
  size_t current_ = 0;
  milliseconds tryTime_;
  milliseconds patience_;
};

Etcd::Etcd(EtcdSettings settings, milliseconds tryTime, milliseconds patience)
    : settings_(std::move(settings)),
      prefix_(str(settings_->getPrefix()) + ":"),  // So that no cluster's keys begin another's.
      members_(std::make_unique<Members>(*settings_, tryTime, patience)) {}

Etcd::~Etcd() = default;

Etcd::Page Etcd::range(const std::string& from, const std::string& until, size_t limit,
                       int64_t revision) {
  const json answer =
      members_->call("kv/range", {{"key", absl::Base64Escape(prefix_ + from)},
                                  {"range_end", absl::Base64Escape(prefix_ + until)},
                                  {"limit", limit},
                                  {"revision", revision}});
  Page page{{}, answer.value("more", false)};
  for (const json& pair : answer.value("kvs", json::array())) {
    page.pairs.push_back({bytesIn(pair, "key").substr(prefix_.size()), bytesIn(pair, "value")});
  }
  return page;
}

std::optional<std::string> Etcd::get(const std::string& key, int64_t revision) {
  auto page = range(key, key + '\0', 1, revision);
  return page.pairs.empty() ? std::nullopt : std::optional(std::move(page.pairs[0].value));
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
