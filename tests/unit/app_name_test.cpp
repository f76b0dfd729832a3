#include "actors/policy/commands/app_name.hpp"

#include <string>
#include <utility>
#include <vector>

#include <absl/strings/str_split.h>
#include <doctest/doctest.h>

namespace heddle {

TEST_CASE("names: an application is named for what its command runs") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"/usr/bin/gzip -9 x", "gzip"},
      {"python3.11 -u -W ignore src/train.py --lr 1", "train.py"},
      {"python -m pkg.main x", "pkg.main"},
      {"env -u X A=b nice -n 5 timeout -k 1 2h ./prog", "prog"},
      {"Rscript --vanilla fit.R", "fit.R"},
      {"java -Xmx4g -Dkey=SECRET -jar lib/x.jar", "x.jar"},
      {"java -cp a.jar org.Main", "org.Main"},
      {"uv run --with numpy python a.py", "a.py"},
      {"conda run -n work bash -e go.sh", "go.sh"},
      {"uv sync", "uv"},
      {"python {}", "python"},
      {"python", "python"},
      {"timeout 5", "timeout"},
      {"env A=SECRET", "env"},
      {"python -c SECRET", "python"},
      {"python - SECRET", "python"},
      {"python -mpkg SECRET", "python"},
      {"node --eval=1 SECRET", "node"},
      {"perl -e SECRET", "perl"},
      {"bash -s SECRET", "bash"},
      {"uv run --token SECRET prog", "uv"},
      {"uv run https://host/SECRET", "uv"},
  };
  for (const auto& entry : cases) {
    CAPTURE(entry.first);
    CHECK(nameForCommand(absl::StrSplit(entry.first, ' ')) == entry.second);
  }
  CHECK(nameForCommand({}).empty());
  CHECK(nameForCommand(std::vector<std::string>(100'000, "nice")) == "nice");
}

TEST_CASE("names: a script gives the name of its first real program, and none of its text") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"gzip -c {} > {}.gz", "gzip"},
      {"set -e; cd 'a b' && exec python \"x.py\" 2>&1 | tee log", "x.py"},
      {"# say SECRET\nmodule load gcc\nmkdir -p out\nmake", "make"},
      {"KEY='a SECRET' B=x\\ SECRET curl x", "curl"},
      {"echo 'a; SECRET' \"b; SECRET\" >&2; exit 1", "echo"},
      {"sort \"${INPUT}\" $(date)", "sort"},
      {"KEY=$(cat a SECRET) curl", "bash"},
      {"KEY=${A:-a SECRET} curl", "bash"},
      {"echo <<E\nSECRET\nE", "echo"},
      {"for x in a; do b; done", "bash"},
      {"$PROGRAM SECRET", "bash"},
      {"{}", "bash"},
      {"exec 2>&1; make", "make"},
      {"echo x; test -e f || sleep 5", "echo"},
      {"sleep 5; touch f; make", "make"},
      {"sleep 5", "sleep"},
      {"exit 3", "bash"},
      {"'open", "open"},
      {"a\\", "a"},
      {"", "bash"},
  };
  for (const auto& entry : cases) {
    CAPTURE(entry.first);
    CHECK(nameForCommand({"bash", "-euo", "pipefail", "-c", entry.first}) == entry.second);
  }
}

}  // namespace heddle
