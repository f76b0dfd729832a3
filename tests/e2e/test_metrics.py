"""/metrics and the example alerts, before a real Prometheus."""
import json
import re
import subprocess
import urllib.error
import urllib.parse
import urllib.request

from harness import ROOT, finish, until
from hosts import free_port
from web import Web

ALERTS = ROOT / "deploy/alerts.yml"


def promtool(cluster, *arguments, **options):
    result = finish(cluster.spawn("promtool", *arguments, **options))
    assert result.returncode == 0, result.stdout + result.stderr


def test_promtool_accepts_the_metrics_and_the_rules(cluster):
    cluster.ok("run", "--array", "1-3", "--", "true")
    metrics = Web(cluster, "--read-only").call("GET", "/metrics").text
    with open(cluster.write("metrics", metrics)) as file:
        promtool(cluster, "check", "metrics", stdin=file)
    promtool(cluster, "check", "rules", ALERTS)
    names = set(re.findall(r"^heddle_\w+", metrics, re.M))
    assert set(re.findall(r"heddle_\w+", ALERTS.read_text())) <= names
    assert set(re.findall(r'(\w+)="', metrics)) == {
        "actor", "le", "node_label", "queue", "reason", "state", "version"}


def test_prometheus_scrapes_it(cluster):
    cluster.ok("run", "--array", "1-4", "--", "true")
    cluster.detach("--array", "1-7", "--", "sleep", 600)
    web = Web(cluster, "--read-only")
    config = cluster.write("prometheus.yml", json.dumps({
        "rule_files": [str(ALERTS)],
        "scrape_configs": [{
            "job_name": "heddle", "scrape_interval": "1s",
            "authorization": {"credentials_file": str(cluster.write("token", web.token + "\n"))},
            "static_configs": [{"targets": [web.url.removeprefix("http://")]}]}]}))
    address = f"127.0.0.1:{free_port()}"
    cluster.spawn("prometheus", "--config.file", config, "--web.listen-address", address,
                  "--storage.tsdb.path", cluster.folder / "data", stderr=subprocess.DEVNULL)

    def value(query):
        try:
            url = f"http://{address}/api/v1/query?{urllib.parse.urlencode({'query': query})}"
            with urllib.request.urlopen(url) as answer:
                return [float(one["value"][1]) for one in json.load(answer)["data"]["result"]]
        except urllib.error.URLError:
            return []
    until(lambda: cluster.ok("info") and value("heddle_containers") == [6])
    assert value('heddle_queue_waiting_cores{queue="root.default"}') == [1]
    assert value('heddle_nodes{state="running"}') == [3]
    assert value('heddle_containers_ended_total{reason="exited"}') == [4]
    assert value("heddle_time_to_grant_seconds_count") == [10]
    assert value("heddle_store_commit_seconds_count")[0] > 0
