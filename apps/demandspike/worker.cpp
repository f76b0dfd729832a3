#include <kj/compat/http.h>
#include <kj/compat/url.h>

#include "apps/demandspike/discard.hpp"
#include "apps/demandspike/roles.hpp"

namespace demandspike {
namespace {

using std::chrono::milliseconds;

constexpr uint64_t kMostUnanswered = 512;
constexpr milliseconds kRequestTimeout{10'000};
constexpr milliseconds kStopTime{2000};
constexpr milliseconds kReportInterval{250};
constexpr unsigned kHttpPort = 80;
constexpr unsigned kFirstErrorStatus = 400;

// Sends one worker's share of the schedule, on time whether or not answers have come.
class Sender {
public:
  Sender(heddle::EventLoop& loop, heddle::Worker& master, Plan plan, uint32_t index)
      : loop_(loop),
        master_(master),
        plan_(std::move(plan)),
        index_(index),
        share_(plan_.requestsOf(index)),
        headers_(table_) {
    const kj::Url url = kj::Url::parse(plan_.target.c_str(), kj::Url::REMOTE_HREF,
                                       {.percentDecode = false, .allowEmpty = true});
    path_ = url.toString(kj::Url::HTTP_REQUEST);
    headers_.set(kj::HttpHeaderId::HOST, kj::str(url.host));
    address_ = loop_.wait(loop_.network().parseAddress(url.host, kHttpPort));
    client_ = kj::newHttpClient(loop_.timer(), table_, *address_);
  }

  void run() {
    const auto start = loop_.timer().now();
    auto reports = reportOften().eagerlyEvaluate(nullptr);
    auto finished = pace(start).then([this] { return whenAllAnswered(); });
    auto stopped = loop_.onInterrupt().then([this] {
      stopping_ = true;
      return whenAllAnswered().exclusiveJoin(loop_.after(kStopTime));
    });
    loop_.wait(finished.exclusiveJoin(std::move(stopped)));
    tally_.failed = tally_.sent - tally_.ok;
    report();
  }

private:
  [[nodiscard]] uint64_t unanswered() const { return tally_.sent - tally_.ok - tally_.failed; }

  kj::Promise<void> pace(kj::TimePoint start) {
    const double seconds =
        static_cast<double>((loop_.timer().now() - start) / kj::NANOSECONDS) / 1e9;
    const double elapsedTurns = ((seconds * plan_.rate) - index_) / plan_.workers;
    const uint64_t due =
        std::min(share_, elapsedTurns < 0 ? 0 : static_cast<uint64_t>(elapsedTurns) + 1);
    while (!stopping_ && tally_.sent + tally_.dropped < due && unanswered() < kMostUnanswered) {
      send();
    }
    tally_.dropped = due - tally_.sent;
    if (due == share_ || stopping_) {
      return stopping_ ? kj::Promise<void>(kj::NEVER_DONE) : kj::READY_NOW;
    }
    const double nextSeconds = static_cast<double>((due * plan_.workers) + index_) / plan_.rate;
    return loop_
        .after(milliseconds(
            std::max<int64_t>(1, static_cast<int64_t>((nextSeconds - seconds) * 1000))))
        .then([this, start] { return pace(start); });
  }

  void send() {
    ++tally_.sent;
    auto exchange =
        client_->request(kj::HttpMethod::GET, path_, headers_, uint64_t{0})
            .response.then([this](kj::HttpClient::Response response) {
              auto drained = discarder_.drain(*response.body);
              return drained.attach(std::move(response.body)).then([status = response.statusCode] {
                return status < kFirstErrorStatus ? std::string()
                                                  : fmt::format("HTTP status {}", status);
              });
            });
    requests_.add(loop_.within(kRequestTimeout, std::move(exchange))
                      .catch_([](kj::Exception&& why) { return heddle::describe(why); })
                      .then([this](const std::string& error) { count(error); }));
  }

  void count(const std::string& error) {
    ++(error.empty() ? tally_.ok : tally_.failed);
    if (!error.empty() && tally_.failed == 1) {
      master_.reportError(error);
    }
    if (unanswered() == 0 && allAnswered_.get() != nullptr) {
      allAnswered_->fulfill();
    }
  }

  kj::Promise<void> whenAllAnswered() {
    auto answered = kj::newPromiseAndFulfiller<void>();
    allAnswered_ = std::move(answered.fulfiller);
    return unanswered() == 0 ? kj::READY_NOW : answered.promise.catch_([](kj::Exception&&) {
      return kj::Promise<void>(kj::NEVER_DONE);
    });
  }

  kj::Promise<void> reportOften() {
    return loop_.after(kReportInterval).then([this] {
      report();
      return reportOften();
    });
  }

  void report() {
    master_.send(tally_.encode());
    master_.reportProgress(share_ == 0
                               ? 1
                               : static_cast<float>(tally_.ok + tally_.failed + tally_.dropped) /
                                     static_cast<float>(share_));
  }

  heddle::EventLoop& loop_;
  heddle::Worker& master_;
  Plan plan_;
  uint32_t index_;
  uint64_t share_;
  Tally tally_;
  bool stopping_ = false;
  kj::HttpHeaderTable table_;
  kj::HttpHeaders headers_;
  kj::String path_;
  kj::Own<kj::NetworkAddress> address_;
  kj::Own<kj::HttpClient> client_;
  Discarder discarder_;
  kj::Own<kj::PromiseFulfiller<void>> allAnswered_;
  heddle::Tasks requests_;
};

}  // namespace

int runWorker(const Plan& plan, uint32_t index) {
  heddle::EventLoop::captureInterrupts();
  heddle::EventLoop loop;
  heddle::Worker master;
  int status = 0;
  try {
    Sender(loop, master, plan, index).run();
  } catch (const heddle::Error& error) {
    master.reportError(error.what());
    status = 1;
  }
  master.finish();
  return status;
}

}  // namespace demandspike
