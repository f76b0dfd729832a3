import functools
import hashlib
import http.server
import io
import os
import pathlib
import pwd
import random
import shutil
import ssl
import tarfile
import threading
import zipfile

import pytest

from harness import finish, is_alive, kill9, living, read_proc
from hosts import certificate

MIB = 2**20


def tar(path, *entries, mode="w"):
    """Each entry is a name with its bytes, or with the TarInfo fields to set."""
    with tarfile.open(path, mode) as archive:
        for name, content in entries:
            info = tarfile.TarInfo(name)
            fields = content if isinstance(content, dict) else {"size": len(content)}
            for field, value in fields.items():
                setattr(info, field, value)
            archive.addfile(info, None if isinstance(content, dict) else io.BytesIO(content))
    return path


def zipped(path, *entries):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in entries:
            archive.writestr(name, content)
    return path


def link(target, kind=tarfile.SYMTYPE):
    return {"type": kind, "linkname": target}


def rewrite_unseen(path):
    """Changes its content, and neither its size nor its time."""
    before = path.stat()
    path.write_bytes(b"?" * before.st_size)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def replace(path, make):
    shutil.rmtree(path) if path.is_dir() else path.unlink()
    make(path)


DAMAGE = [
    lambda path: os.truncate(path, 2),
    lambda path: path.unlink(),
    lambda path: path.write_text("wrong"),
    lambda path: replace(path, lambda same: same.write_text("wrong")),
    lambda path: replace(path, pathlib.Path.mkdir),
    lambda path: replace(path, lambda same: same.symlink_to("/etc/passwd")),
    lambda path: shutil.rmtree(path.parent),
]


def cached(cluster):
    return list(cluster.home.glob("work/*/cache/*"))


@pytest.fixture
def web(idle):
    """Serves the test's folder, and notes what was asked for."""
    servers = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            self.server.asked.append(self.path)
            self.server.listed += b"".join(read_proc(pid, "cmdline") for pid in living()
                                           if read_proc(pid, "comm") == b"curl\n")

    def serve(context=None):
        server = http.server.ThreadingHTTPServer(
            ("127.0.0.1", 0), functools.partial(Handler, directory=idle.folder))
        if context:
            server.socket = context.wrap_socket(server.socket, server_side=True)
        server.asked, server.listed = [], b""
        server.url = f"http{'s' if context else ''}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        servers.append(server)
        return server
    yield serve
    for server in servers:
        server.shutdown()


def test_files_reach_every_node_and_need_no_shared_folder(cluster):
    data = random.Random(1).randbytes(3 * MIB + 1)
    script = cluster.write("sum #1.sh", "#!/bin/sh\necho $HEDDLE_NODE $(cat in empty | sha256sum)")
    script.chmod(0o755)
    gate = cluster.fifo("gate")
    first = cluster.detach("--", "head", "-1", gate)
    app = cluster.detach("--after", first, "--array", "1-3", "--gang", "--apart", "node",
                         "--file", script, "--file", f"{cluster.write('data', data)}#in",
                         "--file", cluster.write("empty", ""), "--", "./sum #1.sh")
    for name in ("sum #1.sh", "data", "empty"):
        (cluster.folder / name).unlink()
    kill9(cluster.pid("manager"))
    cluster.ok("up")
    gate.release()
    digest = hashlib.sha256(data).hexdigest()
    assert sorted(cluster.ok("logs", "-f", app).splitlines()) == [
        f"node-{n} {digest} -" for n in (1, 2, 3)]
    assert os.listdir(cluster.home / "manager/inputs") == []


def test_a_file_is_uploaded_once_and_cached_once_and_known_by_its_content(idle):
    cluster = idle.up()
    data = cluster.write("data", "one")
    spoil = ["--", "sh", "-c", "cat data; echo spoilt >data"]
    assert cluster.ok("run", "--file", data, *spoil) == "one"
    (upload,) = (cluster.home / "manager/files").iterdir()
    inode = upload.stat().st_ino
    assert upload.name.startswith(hashlib.sha256(b"one").hexdigest())
    assert cluster.ok("run", "--array", "1-4", "--file", data, "--", "cat", "data") == "one" * 4
    assert upload.stat().st_ino == inode and len(cached(cluster)) == 1
    assert cluster.ok("run", "--file", cluster.write("data", "two"), "--", "cat", "data") == "two"


def test_a_damaged_copy_is_never_run(cluster):
    small, large = cluster.write("small", "sound"), cluster.write("large", "sound" * MIB)
    cluster.ok("run", "--host", "node-1", "--file", small, "--file", large, "--", "true")
    for copy in (cluster.home / "manager/files").iterdir():
        rewrite_unseen(copy)
    assert cluster.ok("run", "--host", "node-2", "--file", small, "--", "cat", "small") == "sound"
    run = ["run", "--host", "node-2", "--file", large, "--", "head", "-c5", "large"]
    result = cluster.call(*run)
    assert result.stdout == "" and "copy is damaged; submit it again" in result.stderr
    assert cluster.ok(*run) == "sound"


def test_many_files_of_every_size_arrive_whole_and_belong_to_their_user(idle):
    cluster, draw = idle.up(), random.Random(1)
    sizes = [0, 1, 1, 16 * 1024, 16 * 1024 + 1, 256 * 1024, 256 * 1024 + 1, MIB + 1]
    contents = [draw.randbytes(size) for size in sizes + [draw.randrange(999) for _ in range(90)]]
    contents += contents[:9]
    draw.shuffle(contents)
    options = []
    for number, content in enumerate(contents):
        cluster.write(f"{number:03}", content).chmod(0o644)
        options += ["--file", f"{number:03}"]
    cluster.folder.chmod(0o755)
    user = pwd.getpwnam("daemon") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
    for _ in ("cold", "cached"):
        assert cluster.ok("run", *options, "--", "sh", "-c",
                          "cat ??? | sha256sum; stat -c %u:%g ??? | uniq", user=user.pw_name
                          ).split() == [hashlib.sha256(b"".join(contents)).hexdigest(), "-",
                                        f"{user.pw_uid}:{user.pw_gid}"]


@pytest.mark.parametrize("source", ["file", "archive", "url"])
def test_what_is_damaged_in_a_nodes_cache_is_fetched_again(idle, web, source):
    cluster = idle.up(cores=1)
    data, told, gate = cluster.write("data", "sound"), cluster.fifo("told"), cluster.fifo("gate")
    options = {"file": ["--file", data], "url": ["--file", f"{web().url}/data"],
               "archive": ["--archive", tar(cluster.folder / "a.tar", ("data", b"sound"))]}[source]
    damages = DAMAGE + [
        rewrite_unseen,
        lambda path: path.chmod(0),
        lambda path: path.with_name("extra").touch(),
        lambda path: (path.parents[1] / "seal").write_text(""),
        lambda path: replace(path.parents[1], pathlib.Path.touch),
        lambda path: replace(path.parents[2], pathlib.Path.touch),
        lambda path: None,
    ]
    app = cluster.detach("--array", f"1-{len(damages)}", *options, "--", "sh", "-c",
                         f"echo $(ls; cat data; stat -c %.3A data) >{told}; read _ <{gate}")
    for damage in damages:
        assert told.read() == "data sound-rw"
        (copy,) = cluster.home.glob("work/*/cache/*/content/*")
        damage(copy)
        gate.release()
    cluster.ok("wait", app)
    assert len(cluster.json("status", app, "--containers")["containers"]) == len(damages)


def test_a_large_file_that_is_linked_from_the_cache_is_checked_and_still_shared(shared):
    cluster = shared.up()
    data = cluster.write("data", bytes(64 * MIB))
    run = ["run", "--file", data, "--", "stat", "-c", "%s %y", "data"]
    first = cluster.ok(*run, user=1)
    assert cluster.ok(*run, user=1) == first
    os.truncate(cached(cluster)[0] / "content/file", 5)
    assert cluster.ok(*run, user=1).split()[0] == str(64 * MIB)


def test_what_is_damaged_at_the_manager_is_uploaded_again(idle):
    cluster = idle.up()
    run = ["run", "--file", cluster.write("data", "sound"), "--", "cat", "data"]
    cluster.ok(*run)
    for damage in DAMAGE:
        damage(next((cluster.home / "manager/files").iterdir()))
        shutil.rmtree(cluster.home / "work/node-1/cache")
        assert cluster.ok(*run) == "sound"


def test_the_cache_keeps_to_its_size(idle):
    cluster = idle.up(config='[node]\ncache_size = "3M"')
    for letter in "abcde":
        cluster.ok("run", "--file", cluster.write(letter, letter * MIB), "--", "test", "-s", letter)
    kept = [(entry / "content/file").read_text()[0] for entry in cached(cluster)]
    assert sorted(kept) == ["d", "e"]
    large = cluster.write("large", bytes(4 * MIB))
    assert "raise node.cache_size" in cluster.refused("run", "--file", large, "--", "true")
    bomb = zipped(cluster.folder / "bomb.zip", ("zeros", bytes(4 * MIB)))
    assert "expands to more than the limit of 3 MiB" in cluster.refused(
        "run", "--archive", bomb, "--", "true")
    assert len(cached(cluster)) == 2


@pytest.mark.parametrize("name", ["a.zip", "a.jar", "a.tar", "a.tar.gz"])
def test_an_archive_is_unpacked_in_the_folder_or_under_a_name(cluster, name):
    entries = [("top", b"1"), ("dir/sub/naïve file", b"2")]
    path = cluster.folder / name
    if "tar" in name:
        tar(path, *entries, mode="w:gz" if name.endswith("gz") else "w")
    else:
        zipped(path, *entries)
    assert cluster.ok("run", "--archive", path, "--archive", f"{path}#lib", "--", "sh", "-c",
                      "cat top dir/sub/naïve* lib/top; touch dir/new") == "121"
    assert "comes from another shipped file" in cluster.refused(
        "run", "--archive", path, "--archive", path, "--", "true")


def test_links_and_the_executable_bit_survive_but_set_id_does_not(cluster):
    path = tar(cluster.folder / "a.tar", ("./data", b"x"), ("soft", link("data")),
               ("hard", link("./data", tarfile.LNKTYPE)), ("sh", link("/bin/sh")),
               ("tool", {"mode": 0o4755, "mtime": 2**32}))
    assert cluster.ok("run", "--archive", path, "--", "./sh", "-c",
                      "cat soft hard; stat -c %a tool") == "xx755\n"


@pytest.mark.parametrize("by_url", [False, True])
def test_an_unsafe_or_broken_archive_is_refused(cluster, by_url):
    outside = cluster.folder / "outside"
    outside.mkdir()
    path = cluster.folder / "bad"
    whole = tar(path, ("a", random.Random(1).randbytes(MIB)), mode="w:gz").read_bytes()
    huge = tarfile.TarInfo("huge")
    huge.size = 9 << 30
    for make, cause in [
        (lambda: tar(path, ("../../../../outside/x", b"")), "would land outside"),
        (lambda: tar(path, (f"{outside}/x", b"")), "would land outside"),
        (lambda: zipped(path, ("a/../../x", b"")), "would land outside"),
        (lambda: tar(path, ("l", link(str(outside))), ("./l/x", b"")), "would land outside"),
        (lambda: tar(path, ("h", link("/etc/passwd", tarfile.LNKTYPE))), "would land outside"),
        (lambda: tar(path, ("null", {"type": tarfile.CHRTYPE})), "a device"),
        (lambda: path.write_bytes(huge.tobuf() + bytes(4096)), "more than the limit of 8 GiB"),
        (lambda: path.write_bytes(whole[:MIB // 2]), "not a sound"),
        (lambda: path.write_text("plain text"), "not a sound"),
    ]:
        make()
        source = f"file:{path}" if by_url else path
        assert cause in cluster.refused("run", "--archive", source, "--", "true")
    assert os.listdir(outside) == [] and cached(cluster) == []
    assert by_url or cluster.json("apps") == []


def test_one_archive_cannot_write_through_anothers_link(cluster):
    first = tar(cluster.folder / "1.tar", ("l", link(str(cluster.folder))))
    second = tar(cluster.folder / "2.tar", ("l/escaped", b""))
    cluster.refused("run", "--archive", first, "--archive", second, "--", "true")
    assert not (cluster.folder / "escaped").exists()


def test_a_url_is_fetched_once_for_each_application_on_a_node(idle, web):
    cluster, server = idle.up(), web()
    run = ["run", "--array", "1-4", "--file", f"{server.url}/data?key=hush", "--", "cat", "data"]
    for content in ("old", "new"):
        cluster.write("data", content)
        assert cluster.ok(*run) == content * 4
    assert server.asked == ["/data?key=hush"] * 2
    assert b"--fail" in server.listed and b"hush" not in server.listed
    result = cluster.call("run", "--file", f"{server.url}/absent?key=hush", "--", "true")
    assert result.returncode == 126 and "404" in result.stderr
    assert "cannot ship absent to node-1" in result.stderr
    assert "hush" not in cluster.ok("apps", "--json")


@pytest.fixture
def own_home(shared):
    """Starts a node on which the user `daemon` has a home that spoils what helpers print."""
    home = shared.folder / "daemon"
    home.mkdir()
    (home / ".curlrc").write_text('-w "spoilt"\n')
    (home / ".hadooprc").write_text("printf spoilt\n")
    accounts = shared.write("passwd", f"root:x:0:0::/:/bin/sh\ndaemon:x:1:1::{home}:/bin/sh\n")
    config = shared.write("heddle.toml", """[node.fetch]
        mirror = ["sh", "-c", "curl -s http:${0#mirror:}"]
        hdfs = ["sh", "-c", "[ ! -f ~/.hadooprc ] || . ~/.hadooprc; printf sound"]""")
    up = f"mount --bind {accounts} /etc/passwd && heddle up --config {config}"
    assert finish(shared.spawn("unshare", "--mount", "sh", "-c", up)).returncode == 0
    return home


def test_no_fetch_command_reads_its_users_settings_unasked(shared, own_home, web):
    shared.write("data", "sound")
    url = f"{web().url}/data"

    def fetch(source, *options):
        return shared.ok("run", *options, "--file", source, "--", "cat", "data", user=1)
    for source in (url, url.replace("http", "mirror"), "hdfs://nn/data"):
        assert fetch(source) == "sound"
    assert fetch(url, "--env", f"CURL_HOME={own_home}") == "sound"
    assert fetch("hdfs://nn/data", "--env", f"HOME={own_home}") == "spoiltsound"


def test_no_fetch_command_loads_the_tasks_software(idle, web):
    cluster = idle.up(config="""[node.fetch]
        s3 = ["python3", "-c", "import os; print(os.environ['AWS_KEY'], end='')"]""")
    own = cluster.folder / "own"
    own.mkdir()
    for library in ("libcurl.so.4", "libexpat.so.1", "libz.so.1"):
        (own / library).write_text("another version")
    (own / "sitecustomize.py").write_text("print('spoilt')")
    for program in ("curl", "python3"):
        (own / program).symlink_to("/bin/echo")
    cluster.write("data", "sound")
    for source in (f"{web().url}/data", "s3://bucket/data", "data"):
        for variable in (f"LD_LIBRARY_PATH={own}", f"PYTHONPATH={own}", f"PATH={own}:/bin"):
            assert cluster.ok("run", "--env", variable, "--env", "AWS_KEY=sound", "--file", source,
                              "--", "cat", "data") == "sound"


def test_a_url_is_fetched_through_the_tasks_proxy(idle, web):
    cluster, proxy, server = idle.up(), web(), web()
    cluster.call("run", "--env", f"http_proxy={proxy.url}", "--file", f"{server.url}/data",
                 "--", "true")
    assert (proxy.asked, server.asked) == ([f"{server.url}/data"], [])


def test_https_is_verified(idle, web):
    cluster = idle.up()
    cert, key = certificate(cluster.folder, "web")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(cert, key)
    cluster.write("data", "secure")
    run = ["--file", f"{web(context).url}/data", "--", "cat", "data"]
    assert "certificate" in cluster.call("run", *run).stderr
    assert cluster.ok("run", "--env", f"CURL_CA_BUNDLE={cert}", *run) == "secure"


def test_a_scheme_has_its_own_command_which_can_be_stopped(idle):
    told = idle.fifo("told")
    cluster = idle.up(config=f"""[node.fetch]
        hdfs = ["printf", "%s from %s", "{{}}", "hdfs"]
        slow = ["sh", "-c", "echo $$ >{told}; exec sleep 600"]""")
    url = "HDFS://nn/$(id);a b"
    assert cluster.ok("run", "--file", f"{url}#f", "--", "cat", "f") == f"{url} from hdfs"
    assert "set node.fetch.s3a" in cluster.refused("run", "--file", "s3a://b/k", "--", "true")
    run = cluster.start("run", "--file", "slow:/x", "--", "true")
    fetcher = told.read()
    cluster.ok("kill", 3)
    assert finish(run).returncode == 137 and not is_alive(fetcher)


def test_mistakes_are_refused_before_anything_is_submitted(cluster):
    data = cluster.write("data", "")
    for options, cause in [
        (["--file", "absent"], "No such file"),
        (["--file", cluster.folder], "use --archive"),
        (["--file", cluster.fifo("pipe")], "not a regular file"),
        (["--file", data, "--file", data], "two shipped files are named 'data'"),
        (["--file", f"{data}#../x"], "cannot name a shipped file"),
        (["--file", "http://127.0.0.1:1"], "ends in no file name"),
    ]:
        assert cause in cluster.refused("run", *options, "--", "true")
    assert cluster.json("apps") == []


def test_a_backup_holds_the_files_of_unfinished_work(idle):
    cluster = idle.up()
    data = random.Random(2).randbytes(2 * MIB)
    cluster.ok("admin", "drain", "node-1")
    cluster.detach("--file", cluster.write("data", data), "--", "sha256sum", "data")
    cluster.ok("admin", "backup", "backup")
    for command in (["kill", 1], ["down"], ["admin", "restore", "backup"], ["up"],
                    ["admin", "resume", "node-1"], ["admin", "release", 1]):
        cluster.ok(*command)
    assert cluster.ok("logs", "-f", 1).split()[0] == hashlib.sha256(data).hexdigest()
