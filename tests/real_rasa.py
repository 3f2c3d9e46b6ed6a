"""Hold a conversation with a real Rasa bot through the policy, and learn from it. `make rasa` runs this.

The bot's custom actions are stubs, and its messages are `/intent`, so no language model is trained.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
import tomllib
from contextlib import ExitStack, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import yaml

from apfsba.corpus.readers import read

ROOT = Path(__file__).resolve().parents[1]
APFSBA = [sys.executable, "-c", "from apfsba.cli.main import main; raise SystemExit(main())"]
TOKEN = {"APFSBA_TOKEN": os.urandom(16).hex()}
RASA_ENV = os.environ | TOKEN | {"RASA_TELEMETRY_ENABLED": "false", "PYTHONPATH": "", "PYTHONWARNINGS": "ignore"}


class Actions(BaseHTTPRequestHandler):
    """A form takes `/inform` as the value that it asked for. Any other action only says its name."""

    def do_POST(self):
        call = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        name, tracker = call["next_action"], call["tracker"]
        asked = tracker["slots"].get("requested_slot")
        answer = {"events": [], "responses": []}
        if name.startswith("validate_"):
            if asked and tracker["latest_message"]["intent"]["name"] == "inform":
                answer["events"] = [{"event": "slot", "name": asked, "value": "stub"}]
        elif name in ("action_session_start", "action_restart"):
            event = "restart" if name == "action_restart" else "session_started"
            answer["events"] = [{"event": event}, {"event": "action", "name": "action_listen"}]
        else:
            answer["responses"] = [{"text": f"({name})"}]
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *_):
        pass


def apfsba(*args):
    return subprocess.run([*APFSBA, *map(str, args)], stdout=subprocess.PIPE, text=True, check=True).stdout


def counts():
    return json.loads(apfsba("dialogues", "--json"))["counts"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def call(port, path, body=None):
    connection = HTTPConnection("127.0.0.1", port, 60)
    connection.request("POST" if body else "GET", path, body and json.dumps(body), {"Content-Type": "application/json"})
    return json.load(connection.getresponse())


def wait_for(what, condition):
    deadline = time.monotonic() + 180
    while time.monotonic() < deadline:
        with suppress(OSError):
            if condition():
                return
        time.sleep(0.5)
    sys.exit(f"Gave up waiting for {what}.")


def start(stack, command, **options):
    process = stack.enter_context(subprocess.Popen(list(map(str, command)), **options))
    stack.callback(process.kill)
    return process


class Chat:
    def __init__(self, port, sender):
        self._port, self._sender = port, sender

    def tracker(self):
        return call(self._port, f"/conversations/{self._sender}/tracker")

    def say(self, intent):
        """The actions that answer, and the policy that chose each."""
        call(self._port, "/webhooks/rest/webhook", {"sender": self._sender, "message": f"/{intent}"})
        events = self.tracker()["events"]
        heard = max(i for i, event in enumerate(events) if event["event"] == "user")
        ran = [(one["name"], str(one["policy"])) for one in events[heard:] if one["event"] == "action"][:-1]
        print(f"  /{intent:<16}", ", ".join(f"{name} [{policy}]" for name, policy in ran), flush=True)
        return ran


def ours(ran):
    return [name for name, policy in ran if "ApfsbaPolicy" in policy]


def prepare(bot, port, actions_port):
    """Write the task, the database and Rasa's files. Returns the task's replies."""
    task = apfsba("task", "draft", bot)
    Path("task.toml").write_text(task, "utf-8")
    apfsba("init", bot, "--task", "task.toml", "--policy", "mp", "--eval-dialogues", 100)
    shutil.copy(ROOT / "serving/rasa_policy.py", ".")
    policy = {"name": "rasa_policy.ApfsbaPolicy", "url": f"http://127.0.0.1:{port}", "timeout": 5, "retry_seconds": 1}
    policies = [policy | {"success_actions": submits(task)}, {"name": "MemoizationPolicy"}, {"name": "RulePolicy"}]
    config = {"recipe": "default.v1", "assistant_id": "trial", "language": "en", "pipeline": [], "policies": policies}
    Path("config.yml").write_text(yaml.safe_dump(config))
    Path("endpoints.yml").write_text(yaml.safe_dump({"action_endpoint": {"url": f"http://127.0.0.1:{actions_port}/"}}))
    Path("credentials.yml").write_text("rest:\n")
    return tomllib.loads(task)["reply"]


def submits(task):
    return [reply["say"][0] for reply in tomllib.loads(task)["reply"] if reply["user"][0].startswith("form_ended")]


def converse(chat, replies):
    """A greeting, a form that is interrupted and then completed, and a goodbye."""
    assert ours(chat.say("greet"))
    opening = next(reply for reply in replies if "each" not in reply and reply["say"][-1].startswith("active_loop"))
    form = opening["say"][-2]
    assert ours(chat.say(opening["user"][0])) == [form]
    assert ours(chat.say("help")) == ["utter_help", form]
    for _ in range(20):
        ran = chat.say("inform")
        if not chat.tracker()["active_loop"]:
            break
        assert not ours(ran)
    assert ours(ran) == next(reply["say"] for reply in replies if reply["user"] == [f"form_ended({form})"])
    assert ours(chat.say("goodbye")) == ["utter_goodbye"]


def main(bot, rasa, stack, log):
    actions = stack.enter_context(HTTPServer(("127.0.0.1", 0), Actions))
    threading.Thread(target=actions.serve_forever, daemon=True).start()
    port, rasa_port = free_port(), free_port()
    replies = prepare(bot, port, actions.server_port)
    logged = {"env": RASA_ENV, "stdout": log, "stderr": log}
    print("Training Rasa.", flush=True)
    training = ["train", "core", "--stories", bot / "data", "--domain", bot / "domain.yml", "--augmentation", "0"]
    subprocess.run([rasa, *training], check=True, **logged)
    server = start(stack, [*APFSBA, "serve", "--port", port], env=os.environ | TOKEN, stdout=log, stderr=log)
    running = ["run", "--enable-api", "--interface", "127.0.0.1", "--port", rasa_port]
    start(stack, [rasa, *running, "--endpoints", "endpoints.yml", "--credentials", "credentials.yml"], **logged)
    wait_for("the server", lambda: call(port, "/health"))
    wait_for("Rasa", lambda: call(rasa_port, "/status").get("model_file"))

    print("With the server:")
    chat = Chat(rasa_port, "first")
    converse(chat, replies)
    Path("tracker.json").write_text(json.dumps(chat.tracker()))
    (held,) = read(["tracker.json"])
    wait_for("the conversation to be posted", lambda: counts()["waiting"])
    Path("held.jsonl").write_text(json.dumps(held.to_record() | {"success": True}))
    again = json.loads(apfsba("ingest", "held.jsonl", "--json"))
    assert (again["queued"], again["duplicates"]) == (0, 1), "the tracker must read as the dialogue that was posted"

    server.kill()
    server.wait()
    print("With the server stopped:")
    ran = Chat(rasa_port, "second").say("greet")
    assert ran[0][0] == "utter_greet"
    assert not ours(ran)

    print("The next session:")
    before = counts()
    print(apfsba("learn", "--dialogues", 300, "--eval-dialogues", 100))
    assert (before["waiting"], counts()["merged"]) == (1, before["merged"] + 1)


if __name__ == "__main__":
    paths = [Path(argument).absolute() for argument in sys.argv[1:]]
    os.environ.pop("APFSBA_DB", None)
    with tempfile.TemporaryDirectory() as folder, ExitStack() as resources:
        os.chdir(folder)
        try:
            main(*paths, resources, resources.enter_context(Path("rasa.log").open("w")))
        except BaseException:
            print(Path("rasa.log").read_text()[-3000:], file=sys.stderr)
            raise
