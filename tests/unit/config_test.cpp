#include "actors/policy/routing.hpp"
#include "runtime/hadoop/config/load.hpp"
#include "tests/scheduling.hpp"
#include "tests/unit/harness.hpp"

namespace heddle::unit {
namespace {

using testing::configOf;

std::string complaintAbout(const std::string& name, const std::string& text) {
  try {
    parseConfig({{name, text}});
  } catch (const Error& error) {
    return error.what();
  }
  return "accepted";
}

std::string capacityXml(const std::vector<std::pair<std::string, std::string>>& properties) {
  std::string xml = "<configuration>\n";
  for (const auto& [name, value] : properties) {
    xml += fmt::format(
        "<property><name>yarn.scheduler.capacity.{}</name><value>{}</value></property>\n", name,
        value);
  }
  return xml + "</configuration>";
}

std::string routeOf(const std::string& toml, const std::string& user,
                    const std::string& requested) {
  const auto who =
      identity(wire::Role::USER, user).with([](auto out) { out.setGroups({"staff", "ml"}); });
  const Policy policy(configOf(toml)->getPolicy());
  try {
    std::string path = routeSubmission(policy, *who, requested);
    requireOpenTo(policy, *who, path);
    return path;
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace

TEST_CASE(
    "a configuration reads alike with a byte order mark and CRLF, quoted paths or nested tables") {
  const auto clean = configOf("[queues.a]\nweight = 2\n[queues.\"a.b\"]\nmax = \"50%\"\n");
  CHECK(configOf("\xef\xbb\xbf[queues.a]\r\n\r\nweight = 2\r\n[queues.a.b]\r\nmax = \" 50 % \"")
            .bytes() == clean.bytes());
}

TEST_CASE("a wrong configuration is refused with its file, line, key and remedy") {
  for (const auto& [text, complaint] : std::vector<std::pair<std::string, std::string>>{
           {"[timeouts]\nnodes = \"1m\"",
            "c.toml:2: timeouts.nodes: unknown key; did you mean 'node'?"},
           {"[timeouts]\nnode = 60", "c.toml:2: timeouts.node: '60' is not a duration"},
           {"\n[timeouts", "c.toml:2: not valid TOML"},
           {"[queues.a]\nguarante = \"5%\"",
            "c.toml:2: queues.a.guarante: unknown key; did you mean 'guarantee'?"},
           {"[queues.a]\nguarantee = 70", "c.toml:2: queues.a.guarantee: '70' is not a percentage"},
           {"[queues.a]\nguarantee = \"70%\"\n[queues.b]\nguarantee = \"40%\"",
            "c.toml:4: queues.b.guarantee: with this, the guarantees under 'root' total 110%"},
           {"[queues.a]\nguarantee = { cores = 8 }\nmax = { cores = 4 }",
            "c.toml:3: queues.a.max: this is below the queue's guarantee"},
           {"[queues.a]\nguarantee = \"70%\"\nmax = \"50%\"",
            "c.toml:3: queues.a.max: this is 50% of the cluster, below"},
           {"[queues.prod]\n[queues.\"prd.etl\"]",
            "c.toml:2: queues.\"prd.etl\": its parent 'prd' is not a queue; add it; did you mean "
            "'prod'?"},
           {"[[mappings]]\nqueue = \"defalt\"",
            "c.toml:2: mappings.queue: there is no queue named 'defalt'; did you mean "
            "'default'?"}}) {
    CHECK(complaintAbout("c.toml", text).substr(0, complaint.size()) == complaint);
  }
}

TEST_CASE("thirds add up") {
  CHECK(parseConfig({{"c.toml", R"(queues.a.guarantee = "33.33%"
                                     queues.b.guarantee = "33.33%"
                                     queues.c.guarantee = "33.34%")"}})
            .notices.empty());
  CHECK(complaintAbout("c.xml", capacityXml({{"root.queues", "a,b,c"},
                                             {"root.a.capacity", "33.33"},
                                             {"root.b.capacity", "33.33"},
                                             {"root.c.capacity", "33.33"}})) == "accepted");
  CHECK(complaintAbout("c.xml", capacityXml({{"root.queues", "a,b"},
                                             {"root.a.capacity", "30"},
                                             {"root.b.capacity", "60"}})) ==
        "c.xml:4: yarn.scheduler.capacity.root.b.capacity: the children of root have capacities "
        "that total 90; make them total 100");
}

TEST_CASE("imported TOML means what the XML did, and a misplaced key gets a hint") {
  const Config config = parseConfig(
      {{"c.xml", capacityXml({{"root.queues", "a,b"},
                              {"root.a.capacity", "2w"},
                              {"root.b.capacity", "${yarn.scheduler.capacity.root.a.capacity}"},
                              {"root.a.user-limit-factor", "1.4"},
                              {"b.maximum-capacity", "50"}})}});
  CHECK(configOf(config.toml).bytes() == config.settings.bytes());
  CHECK(config.notices.at(0) ==
        "c.xml:6: yarn.scheduler.capacity.b.maximum-capacity has no effect; a queue's path starts "
        "with root, "
        "so it may be meant as yarn.scheduler.capacity.root.b.maximum-capacity");
}

TEST_CASE("a star in Hadoop's ACLs opens a queue, but makes nobody an admin") {
  const auto config = parseConfig(
      {{"c.xml", capacityXml({{"root.queues", "a"},
                              {"root.a.capacity", "100"},
                              {"root.acl_administer_queue", "*"}})},
       {"site.xml",
        "<configuration><property><name>yarn.acl.enable</name><value>true</value></property>"
        "<property><name>yarn.admin.acl</name><value>*</value></property></configuration>"}});
  const Policy policy(config.settings->getPolicy());
  CHECK_NOTHROW(requireOpenTo(policy, *identity(wire::Role::USER, "anyone"), "a"));
  CHECK_FALSE(administers(policy, *identity(wire::Role::USER, "anyone"), "a"));
  CHECK(config.settings->getAdmins().size() == 0);
}

TEST_CASE("submissions are routed by name, mapping and default, and checked against ACLs") {
  const std::string toml = R"(
    [queues.prod]
    submit = ["ann"]
    [queues.prod.etl]
    submit = ["@ml"]
    [queues.prod.web]
    [queues.old]
    state = "stopped"
    [queues.home]
    per_user = true
    [[mappings]]
    user = "bob"
    queue = "prod.etl"
    [[mappings]]
    group = "staff"
    queue = "home")";
  CHECK(routeOf(toml, "bob", "") == "prod.etl");
  CHECK(routeOf(toml, "j.doe", "") == "home.j_dot_doe");
  CHECK(routeOf(toml, "ann", "web") == "prod.web");
  CHECK(routeOf(toml, "ann", "root.prod.web") == "prod.web");
  CHECK(routeOf(toml, "bob", "web").starts_with("bob may not submit to queue 'prod.web'"));
  CHECK(routeOf(toml, "bob", "home.ann").starts_with("there is no queue named"));
  CHECK(routeOf(toml, "bob", "prod").starts_with("'prod' is a parent queue"));
  CHECK(routeOf(toml, "bob", "old").starts_with("queue 'old' is stopped"));
  CHECK(routeOf("[queues.a]\n[queues.b]", "bob", "") ==
        "there is no default queue, so name a queue; the choices are a, b");
}

}  // namespace heddle::unit
