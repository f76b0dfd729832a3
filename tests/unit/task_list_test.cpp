#include "runtime/client/submit/task_list.hpp"

#include <string>
#include <vector>

#include <doctest/doctest.h>

#include "actors/model/error.hpp"
#include "actors/policy/commands/rows.hpp"

namespace heddle {
namespace {

using namespace std::string_literals;

Submission::Batch batchOfTable(const std::string& text,
                               std::vector<std::string> arguments = {"true"}) {
  Submission submission{.master = wire::MasterKind::BATCH, .command = {std::move(arguments)}};
  setTasks(submission, {TaskList::Form::kRows, text, "t.csv"});
  return submission.batch;
}

std::string refusalOfTable(const std::string& text, std::vector<std::string> arguments = {"true"}) {
  try {
    batchOfTable(text, std::move(arguments));
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

}  // namespace

TEST_CASE("rows: any values come back from one line") {
  const std::vector<std::string> awkward{"", "a", ",", "\"", "\\", "\\n", "\n", "\r", "\\\"", " "};
  for (const std::string& first : awkward) {
    for (const std::string& second : awkward) {
      const std::vector<std::string> row{first + second, second, first};
      CHECK(encodeRow(row).find_first_of("\r\n") == std::string::npos);
      CHECK(decodeRow(encodeRow(row)) == row);
    }
  }
}

TEST_CASE("rows: a table gives the same tasks however it was saved") {
  for (const std::string& text :
       {"a,b c\n1,x y\n2,\n"s, "\xef\xbb\xbf\"a\",\"b c\"\r\n\"1\",\"x y\"\r\n2,\"\""s,
        "a;b c;;\r1;x y;;\r2;;;\r;;;\r"s, "a\tb c\n1\tx y\n2\t\n\n"s, "a , b  c\n1, x y\n2,,\n"s}) {
    CAPTURE(text);
    const auto batch = batchOfTable(text);
    CHECK(batch.columns == std::vector<std::string>{"a", "b c"});
    CHECK(batch.lines == "1,x y\0"s + "2\n2,\0"s + "3\n");
  }
  CHECK(batchOfTable("sep=|\na|b\n\n1|\"x\r\ny\"\na|b\n2|z").lines ==
        "1,\"x\\ny\"\0"s + "4\n2,z\0"s + "7\n");
  CHECK(batchOfTable("kg, net;n\n0,5;1\n").lines == "\"0,5\",1\0"s + "2\n");
  CHECK(batchOfTable("a;b,c\n1,2\n").columns == std::vector<std::string>{"a;b", "c"});
  CHECK(batchOfTable("\ta\n\t1\n").columns == std::vector<std::string>{"", "a"});
  CHECK(batchOfTable("\xff\xfe\x61\0\n\0\xe9\0"s).lines == "\xc3\xa9\0"s + "2\n");
  CHECK(batchOfTable("\xfe\xff\0\x61\0\n\0\xe9"s).lines == "\xc3\xa9\0"s + "2\n");
}

TEST_CASE("rows: what is wrong is refused with its line") {
  CHECK(refusalOfTable("a,b\n1,2\n\n3\n").starts_with("t.csv:4: the row has 1 value, but"));
  CHECK(refusalOfTable("a;b\n\"1\n\";2\n3;4;5\n").starts_with("t.csv:4: the row has 3 values"));
  CHECK(refusalOfTable("\nMy x,my_X\n1,2\n").starts_with("t.csv:2: the column 'my_X' repeats"));
  CHECK(refusalOfTable("a\n1\n\"2\n3\n").starts_with("t.csv:3: a quote in this row is never"));
  CHECK(refusalOfTable("a\n5\" disk\n").starts_with("t.csv:2: a quote is out of place"));
  CHECK(refusalOfTable("a\n" + std::string(140'000, 'x')).starts_with("t.csv:2: the row is long"));
  CHECK(refusalOfTable("a,b\n,\n").starts_with("t.csv has no rows"));
  CHECK(refusalOfTable("").starts_with("t.csv is empty"));
  CHECK(refusalOfTable("PK\3\4\0"s).starts_with("t.csv holds NUL bytes"));
  CHECK(refusalOfTable("rate\n1\n", {"train", "--lr={rat}"}) ==
        "t.csv:1: {rat} names no column (for that text itself, write {{rat}}); did you mean "
        "'rate'?");
  CHECK(refusalOfTable("rate\n1\n", {"train", "{}"}).starts_with("t.csv:1: {} names no column"));
}

TEST_CASE("rows: each value is judged by where its own column stands in a script") {
  const std::vector<std::string> script{"sh", "-c", "echo '{a}' {b c}"};
  CHECK(refusalOfTable("a,b c,d\n\"$x;\ny\",z,'\n", script).empty());
  CHECK(refusalOfTable("a,b c\n1,2\n1,x;y\n", script) ==
        "t.csv:3: the value holds ';', which sh could act on where {b c} stands in its script; "
        "write \"$HEDDLE_COLUMN_B_C\" there instead");
  CHECK(refusalOfTable("a,b c\n1,\"x\ny\"\n", script).starts_with("t.csv:2: the value holds a li"));
  CHECK(refusalOfTable("a,b c\nit's,2\n", script).starts_with("t.csv:2: the value holds a single"));
}

TEST_CASE("rows: placeholders are filled once, and a script's own braces stay") {
  const Columns columns({"a", "Time (s)"});
  const std::vector<std::string> values{"{time_s}", "9"};
  CHECK(columns.fill("{A}-{time_s}-{Time (s)}-{{a}}-{{}}", values) == "{time_s}-9-9-{a}-{}");
  CHECK(columns.fill(R"({"k":{"t":{time s}}})", values) == R"({"k":{"t":9}})");
  for (const char* script : {"${a} ${HOME}", "awk '{print}'", "{print $1}", "{print NR}", "{x,y}",
                             "{1..3}", "$ENV{A}", "$seen{key}", "%{http_code}", "{{.Name}}"}) {
    CHECK(columns.fill(script, values) == script);
    CHECK(refusalOfTable("a\n1\n", {"run", script}).empty());
  }
}

TEST_CASE("a line is stored with its number only after a blank one") {
  Submission submission{.command = {{"true"}}};
  setTasks(submission, {TaskList::Form::kLines, "a\n\nb\n", "lines"});
  CHECK(submission.batch.lines == "a\nb\0"s + "3\n");
}

TEST_CASE("an array takes lists, steps and a limit") {
  Submission::Batch batch;
  parseArray("1-9:4,2%3", batch);
  CHECK(batch.tasks == 4);
  CHECK(batch.maxRunning == 3);
  CHECK_THROWS_WITH_AS(parseArray("1-9%4", batch), doctest::Contains("keep one"), Error);
  for (const char* wrong : {"", "%2", "1-9%", "1-9%0", "1,,2", "9-1"}) {
    Submission::Batch fresh;
    CHECK_THROWS_AS(parseArray(wrong, fresh), Error);
  }
}

}  // namespace heddle
