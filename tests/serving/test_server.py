import json
import os
import re
import shlex
import signal
import socket
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from databases import DEADLINE, eventually
from prometheus_client.parser import text_string_to_metric_families
from served import Server, record
from toys import WITHOUT_LABELS

from apfsba.api import Service
from apfsba.automaton.alphabet import END
from apfsba.automaton.settings import Settings
from apfsba.cli.program import program
from apfsba.daemon.options import SessionOptions
from apfsba.operations import init
from apfsba.policies.manager import Manager
from apfsba.serving.http.bodies import BODY_BYTES
from apfsba.serving.http.models import History
from apfsba.simulation.simulator import Simulator
from apfsba.simulation.synthetic import generate
from apfsba.simulation.users import Users
from apfsba.storage.database import Database
from apfsba.storage.models import open_version
from apfsba.tasks.file import load_task, parse_task

DIALOGUE = record([("welcome", "request(departure)"), ("inform(departure=Zanzibar)",)])
POSTS = ("/v1/next", "/v1/dialogues")


class Python:
    """Starts commands as `cli` does, through the interpreter with these arguments."""

    def __init__(self, cli, *arguments):
        self._started = cli.started
        self._command = [sys.executable, *arguments]

    def start(self, *args, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        self._started.append(subprocess.Popen([*self._command, *map(str, args)], **pipes, **options))
        return self._started[-1]


def schema(document, part):
    """The model of a request body or a response in an OpenAPI document."""
    reference = part["content"]["application/json"]["schema"]["$ref"]
    return document["components"]["schemas"][reference.rpartition("/")[2]]


@pytest.fixture(autouse=True)
def _no_token(monkeypatch):
    monkeypatch.delenv("APFSBA_TOKEN", raising=False)


@pytest.fixture
def server(db, cli):
    with Server(cli) as started:
        yield started


@pytest.mark.parametrize(
    "more", ["", '[fallback]\nacts = ["handoff"]\nmax_distance = 3\nmax_visits = 2'], ids=["bare", "fallback"]
)
def test_the_server_decides_as_the_simulator_does(cli, more):
    task = parse_task(load_task("bus").source + "\n" + more)
    options = SessionOptions(policies=tuple(WITHOUT_LABELS), evaluation=100)
    init.init("apfsba.db", generate(100), task, Settings(split={"train": 100}), options)
    _, model = open_version(Database("apfsba.db"))
    space, replies = model.space, []
    with Server(cli) as server:
        for policy in (name for name, kind in WITHOUT_LABELS.items() if not kind.draws):
            manager = Manager(model, policy)
            (batch,) = Simulator(manager, Users.training(model)).run(25, [1], traced=25)
            dialogues = batch.dialogues()
            for i in range(len(dialogues)):
                symbols = space.ends(dialogues.edges[dialogues.bounds[i] : dialogues.bounds[i + 1]])[1]
                turns = [space.alphabet.spellings[symbol] for symbol in symbols]
                for at in (at for at in range(0, len(turns), 2) if not space.imposed[symbols[at]]):
                    replies.append(reply := server.next(turns[:at], policy=policy))
                    # A policy that remembers nothing is simulated without the contract, which needs the past.
                    past = dialogues.edges[None, dialogues.bounds[i] : dialogues.bounds[i] + at + 1]
                    bound = manager.decide(space.ends(past[:, -1])[0], past[:, :-1]).choices.symbol[0]
                    assert bound == symbols[at] or not manager.remembers
                    assert (tuple(reply["acts"]), reply["end"]) == (space.alphabet.spellings[bound], bound == END)
    assert sum(reply["smoothed"] for reply in replies) > 50
    assert {reply["reason"] for reply in replies} >= ({"policy", "loop", "too_far"} if more else {"policy"})


def test_a_reply_is_the_apis_and_is_as_the_openapi_page_says(server):
    reply = server("/v1/next", DIALOGUE)
    assert reply == json.loads(json.dumps(Service().start(DIALOGUE["turns"]).decide()._asdict()))
    assert reply["slots"] == {"departure": "Zanzibar"}
    assert "/openapi.json" in server("/docs")
    document = server("/openapi.json")
    assert document["paths"].keys() == {*POSTS, "/v1/outcomes", "/health", "/metrics"}
    for path, operations in document["paths"].items():
        ((method, operation),) = operations.items()
        body = schema(document, operation["requestBody"])["examples"][0] if method == "post" else None
        answer = server(path, body)
        assert (
            isinstance(answer, str)
            or answer.keys() == schema(document, operation["responses"]["200"])["properties"].keys()
        )


def test_the_openapi_page_gives_every_refusal_and_the_shape_of_a_turn(server):
    document = server("/openapi.json")
    for path, own in zip(POSTS, ({404}, {404, 409}), strict=True):
        operation = document["paths"][path]["post"]
        refusals = {int(status): one for status, one in operation["responses"].items() if status != "200"}
        assert refusals.keys() == {400, 401, 403, 408, 413, 415, 422, 431, 503, *own}
        assert {schema(document, one)["properties"]["detail"]["type"] for one in refusals.values()} == {"string"}
        assert schema(document, operation["requestBody"])["properties"]["turns"]["items"]["$ref"].endswith("/Turn")
        assert "security" not in operation
    assert document["components"]["schemas"]["Turn"]["properties"]["speaker"]["enum"] == ["system", "user"]


def test_a_checkout_that_is_not_installed_serves_the_openapi_page(db, cli, tmp_path):
    (libraries := tmp_path / "libraries").mkdir()
    for library in Path(sysconfig.get_path("purelib")).iterdir():
        if "apfsba" not in library.name:
            (libraries / library.name).symlink_to(library)
    # It starts outside the root, where an editable install leaves its metadata.
    (checkout := tmp_path / "checkout").mkdir()
    (checkout / "cli").symlink_to(Path(__file__).parents[2] / "cli")
    env = os.environ | {"PYTHONPATH": str(libraries)}
    with Server(Python(cli, "-S", "-m", "cli"), "--db", db, cwd=checkout, env=env) as server:
        assert server("/openapi.json")["info"]["version"] == "not installed"


def test_only_the_server_loads_pydantic():
    code = """import importlib, pkgutil, sys, apfsba
for folder in ("cli", "operations"):
    for module in pkgutil.walk_packages([f"{apfsba.__path__[0]}/{folder}"], f"apfsba.{folder}."):
        importlib.import_module(module.name)
import apfsba.api
print(*sys.modules)"""
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "apfsba.cli.commands.serving" in loaded
    assert "pydantic" not in loaded


def test_histories_of_every_shape(server):
    assert "welcome" in server.next()["acts"]
    first = server("/v1/next", {"turns": DIALOGUE["turns"][1:]})
    assert first == server.next([(), ("inform(departure=Zanzibar)",)])
    assert server.next([("welcome",), (), ("no_bus",), ()])["attributes"] == ["no_bus"]
    assert server.next([(f"new{number}",) for number in range(400)])["smoothed"]
    assert server.next(policy="rs", seed=3) == server.next(policy="rs", seed=3)


def test_bad_requests_get_a_4xx_that_names_the_cause(server):
    def turn(*acts, speaker="user"):
        return {"turns": [{"speaker": speaker, "acts": list(acts)}]}

    either = [
        (b"", 400, "not JSON"),
        (b'{"turns": [', 400, "not JSON"),
        (b'{"turns": "\xff"}', 400, "not JSON"),
        (b'{"turns": ' + b"9" * 5_000 + b"}", 400, "not JSON"),
        (b"[" * 100_000, 400, "nested"),
        (b"[]", 422, "object"),
        ({}, 422, '"turns"'),
        ({"turns": [3]}, 422, "turn 1"),
        (turn("a", speaker="robot"), 422, "robot"),
        (turn(None), 422, "strings"),
        (turn("inform("), 422, "not an act"),
        (turn("\ud800"), 422, "Unicode"),
        (turn("a" * 600), 422, "limit"),
        (turn(*["a"] * 201), 422, "too many acts"),
        (record([()] * 2_002), 422, "too many turns"),
        (DIALOGUE | {"version": True}, 422, '"version"'),
        (DIALOGUE | {"version": [1]}, 422, '"version"'),
    ]
    asking = [
        (turn("welcome", speaker="system"), 422, "user's turn"),
        *((DIALOGUE | {"version": name}, 404, "no version") for name in (2, 0, -1, 10**30, "latest", "", "\0", "²")),
        (DIALOGUE | {"version": "\ud800"}, 422, "Unicode"),
        (DIALOGUE | {"policy": "best\ud800"}, 422, "no policy"),
        (DIALOGUE | {"policy": 1}, 422, '"policy"'),
        (DIALOGUE | {"policy": "tcp:depth=101"}, 422, "depth"),
        (DIALOGUE | {"policy": "tcp:samples=100000"}, 422, "samples"),
        (DIALOGUE | {"policy": "imitate"}, 422, "not been fitted"),
        *(
            (DIALOGUE | {"seed": seed}, 422, f'"seed" is {seed!r}, not a whole number')
            for seed in ("x", "1", 1.0, True)
        ),
    ]
    posting = [
        ({"turns": []}, 422, "no turns"),
        (DIALOGUE | {"success": "yes"}, 422, '"success"'),
        (DIALOGUE | {"id": {}}, 422, '"id"'),
        (DIALOGUE | {"role": "boss"}, 422, '"role"'),
    ]
    for path, cases in zip(POSTS, (either + asking, either + posting), strict=True):
        for body, status, cause in cases:
            found, reply = server.send(path, body)
            assert (found, cause in reply["detail"]) == (status, True), (path, reply)
        for depth in range(800, 1_000):
            nested = b"[" * depth + b"]" * depth
            for rest in (
                b'"speaker": %b}]}',
                b'"speaker": "user"}], "id": %b, "seed": "x"}',
                b'"speaker": "user"}], "version": %b}',
            ):
                assert server.send(path, b'{"turns": [{"acts": [], ' + rest % nested)[0] in (400, 422)
    assert [server.send(path)[0] for path in ("/v1/next", "/nowhere")] == [405, 404]


def test_a_body_has_a_limit_whether_or_not_it_is_chunked(server):
    fits = json.dumps(DIALOGUE).encode().ljust(BODY_BYTES)
    for path in POSTS:
        bodies = [fits, iter([fits[:9], fits[9:]]), fits + b" ", iter([fits, b" "])]
        assert [server.send(path, body)[0] for body in bodies] == [200, 200, 413, 413]


def test_other_sites_pages_cannot_post(server, cli):
    for path in POSTS:
        for kind in ("text/plain", "application/x-www-form-urlencoded", "multipart/form-data", ""):
            assert server.send(path, DIALOGUE, Content_Type=kind)[0] == 415
        for origin in ("https://site.example", "null", "http://127.0.0.1:1"):
            assert server.send(path, DIALOGUE, Origin=origin)[0] == 403
        for host in ("site.example", "127.0.0.1.site.example:80", "localhost:80@site.example", ""):
            assert server.send(path, DIALOGUE, Host=host, Origin=f"http://{host}")[0] == 403
    assert cli.json("status")["waiting"] == 0
    for host in ("localhost", "[::1]:80", f"127.0.0.1:{server.port}"):
        assert server(
            "/v1/next", DIALOGUE, Host=host, Origin=f"http://{host}", Content_Type="Application/JSON; charset=utf-8"
        )


@pytest.mark.parametrize("source", ["file", "variable"])
def test_a_token_is_needed_once_it_is_set(db, cli, source):
    Path("token").write_text("open-sesame\n")
    args, env = (("--token-file", "token"), {}) if source == "file" else ((), {"APFSBA_TOKEN": "open-sesame"})
    with Server(cli, *args, env=os.environ | env) as server:
        for given in ("", "Bearer", "Bearer open", "Bearer open-sesame!", "Basic open-sesame", "Bearer é"):
            assert {server.send(path, DIALOGUE, Authorization=given)[0] for path in POSTS} == {401}
        assert [server.send(path)[0] for path in ("/metrics", "/health", "/docs")] == [401, 200, 200]
        assert server("/v1/next", DIALOGUE, Authorization="bearer open-sesame", Host="bots.example")["version"] == 1
        paths = server("/openapi.json")["paths"]
        guarded = {path for path in paths for one in paths[path].values() if one.get("security") == [{"token": []}]}
        assert guarded == {*POSTS, "/v1/outcomes", "/metrics"}


def test_what_stops_it_from_starting_is_explained(db, cli):
    assert "needs a token" in cli.error("serve", "--host", "0.0.0.0", "--port", 0)
    Path("token").write_text("\n")
    assert "a token is one word" in cli.error("serve", "--port", 0, "--token-file", "token")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "cannot listen" in cli.error("serve", "--port", taken.getsockname()[1])


def test_posts_count_once_by_id_and_outlive_a_kill(server, db, cli):
    named = DIALOGUE | {"id": "call-1", "version": 1, "success": True}
    with ThreadPoolExecutor(4) as threads:
        receipts = list(threads.map(lambda _: server("/v1/dialogues", named), range(8)))
    assert (sum(one["queued"] for one in receipts), sum(one["duplicates"] for one in receipts)) == (1, 7)
    assert server.send("/v1/dialogues", named | {"success": False})[0] == 409
    assert len({server("/v1/dialogues", DIALOGUE)["id"] for _ in range(2)}) == 2
    server.process.kill()
    server.process.wait(DEADLINE)
    assert cli.json("status")["waiting"] == 3
    assert cli.json("report")["live"] == {"calls": 1, "tc": 1, "adl": 2}
    assert not any(b"zanzibar" in file.read_bytes().lower() for file in db.parent.iterdir() if file.is_file())


def test_the_applications_verdict_overrides_the_rule_at_the_gate(server, cli):
    passing = next(one.turns for one in generate(20) if load_task("bus").passes(one.turns))
    for turns, success in (([("judged_good",), ()], True), ([*passing, ("judged_bad",)], False)):
        server("/v1/dialogues", record(turns) | {"success": success, "role": "train"})
    model = json.loads(cli("export", "--version", cli.learn("--dialogues", 0)["version"]))
    manager, user = ({act for edge in model[name] for act in edge["acts"] or ()} for name in ("manager", "user"))
    assert ("judged_good" in manager, "judged_bad" in manager, "judged_bad" in user) == (True, False, True)


def test_it_follows_the_pointer_and_a_request_can_stay_on_a_version(server, cli):
    cli.learn()
    cli("promote", 2)
    eventually(lambda: server.next()["version"] == 2)
    assert server.next(version=1)["version"] == 1
    cli("rollback", 1)
    eventually(lambda: server("/health") == {"status": "ok", "version": 1})
    assert [server.next(version=name)["version"] for name in (None, 2, "2")] == [1, 2, 2]


def test_it_goes_on_deciding_while_the_database_is_away(server, db):
    before = server("/v1/next", DIALOGUE)
    db.rename("away.db")
    eventually(lambda: "cannot follow" in server.process.stderr.readline())
    assert server("/v1/next", DIALOGUE) == before
    assert server.send("/v1/dialogues", DIALOGUE)[0] == 503
    Path("away.db").rename(db)
    assert server("/v1/dialogues", DIALOGUE)["queued"] == 1


def test_metrics(server, cli):
    server.next()
    server.next([("welcome",), ("never_heard",)])
    server("/v1/dialogues", DIALOGUE)
    families = text_string_to_metric_families(server("/metrics"))
    values = {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}
    report = cli.json("report")
    tc = next(one["tc"] for one in report["results"] if (one["policy"], one["users"]) == (report["policy"], "test"))
    expected = {
        ("apfsba_decisions_total", "policy"): 2,
        ("apfsba_smoothed_decisions_total",): 1,
        ("apfsba_smoothed_ratio",): 0.5,
        ("apfsba_posted_dialogues_total", "queued"): 1,
        ("apfsba_waiting_dialogues",): 1,
        ("apfsba_active_version",): 1,
        ("apfsba_active_tc", "test"): tc,
    }
    assert values.items() >= expected.items()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_stops_it_cleanly_after_the_request_in_hand(db, cli, number):
    patient = f"""from apfsba.cli.main import main
from apfsba.serving.http import server
server._GRACE_SECONDS = {DEADLINE}
raise SystemExit(main())"""
    process = Python(cli, "-c", patient).start("serve", "--port", 0)
    body = json.dumps(DIALOGUE).encode()
    port = int(re.fullmatch(r"listening on http://127\.0\.0\.1:(\d+)\n", process.stdout.readline())[1])
    head = "POST /v1/dialogues HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nExpect: 100-continue"
    with socket.create_connection(("127.0.0.1", port), DEADLINE) as client:
        client.sendall(f"{head}\r\nContent-Length: {len(body)}\r\n\r\n".encode())
        assert b"100 Continue" in client.recv(1_000)
        process.send_signal(number)
        client.sendall(body)
        assert b"200 OK" in client.recv(1_000)
    assert process.wait(DEADLINE) == 0
    assert "Traceback" not in process.stderr.read()
    assert cli.json("status")["waiting"] == 1


@pytest.mark.parametrize(("unit", "command"), [("server", "serve"), ("daemon", "daemon")])
def test_the_systemd_units_run_commands_that_exist(unit, command):
    text = (Path(__file__).parents[2] / "examples" / f"apfsba-{unit}.service").read_text()
    arguments = shlex.split(re.search(r"^ExecStart=(.*)", text, re.MULTILINE)[1])[1:]
    assert arguments[0] == command
    program.commands[command].make_context(command, arguments[1:])  # Raises on a mistake.


@pytest.mark.filterwarnings("error")
def test_the_shape_of_a_request_is_described_without_a_warning():
    assert History.model_json_schema()["$defs"].keys() == {"Turn"}
