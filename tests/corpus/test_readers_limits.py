"""Each input past a limit is refused by a process that has little memory and little time."""

import gzip
import json
import subprocess
import sys
import zipfile

import pytest
from databases import DEADLINE

from apfsba import limits
from apfsba.corpus.readers import read

CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (400 << 20, 400 << 20))
resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
from apfsba.errors import InputError
from apfsba.corpus.readers import read
try:
    list(read(sys.argv[1:]))
except InputError as error:
    print(error)
"""
HEADER = "dialogue_id,speaker,acts\n"
MEGABYTE = b"\n" * 1_000_000
MEGABYTES = limits.UNPACKED_BYTES // len(MEGABYTE) + 1


def dialogue(turns=1, acts=1):
    said = [f"act{i}" for i in range(acts)]
    return json.dumps({"turns": [{"speaker": ("system", "user")[i % 2], "acts": said} for i in range(turns)]})


def aliases():
    return "a0: &a0 x\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i},' * 9}]\n" for i in range(12))


def checkpoints():
    def story(i):
        return {"steps": [{"checkpoint": f"c{i}"}, {"action": "a"}, {"checkpoint": f"c{i + 1}"}]}

    opening = {"steps": [{"intent": "a"}, {"checkpoint": "c0"}]}
    return json.dumps({"stories": [opening, *(story(i // 3) for i in range(90))]})


CASES = {
    "line.jsonl": (lambda: "x" * (limits.RECORD_CHARACTERS + 1), "a record passes the limit"),
    "record.json": (lambda: '[{"a": "' + "x" * 3 * limits.RECORD_CHARACTERS + '"}]', "a record passes the limit"),
    "cell.csv": (lambda: HEADER + 'a,user,"' + ("x" * 999 + "\n") * 9000, "field larger than"),
    "turns.jsonl": (lambda: dialogue(turns=limits.TURNS + 1), "too many turns"),
    "turns.csv": (lambda: HEADER + "a,system,a\na,user,b\n" * limits.TURNS, "too many turns"),
    "acts.jsonl": (lambda: dialogue(acts=limits.ACTS_IN_TURN + 1), "too many acts"),
    "acts.csv": (lambda: HEADER + "a,system,a\n" * 100_000, "too many acts"),
    "bad.jsonl": (lambda: "x\n" * 1_000_000, "stopped after"),
    "nested.jsonl": (lambda: "[" * 1_000_000, "nested too deeply"),
    "nested.json": (lambda: '{"a":' * 1_000_000, "nested too deeply"),
    "nested.csv": (lambda: HEADER + "a,system," + "[" * 50_000, "not a list of quoted acts"),
    "nested.yml": (lambda: "stories: " + "[" * 101 + "]" * 101, "nested deeper than the limit"),
    "unclosed.yml": (lambda: "stories: " + "[" * 100_000, "nest"),
    "aliases.yml": (aliases, "with aliases expanded"),
    "cycle.yml": (lambda: "stories: &a [*a]", "refers to the value that holds it"),
    "or.yml": (lambda: "stories:\n- steps:\n" + "  - or: [{intent: a}, {intent: b}]\n" * 60, "expand the stories"),
    "checkpoints.yml": (checkpoints, "expand the stories"),
}
capped = pytest.mark.skipif(sys.platform != "linux", reason="the memory cap needs Linux")


def refusal(path):
    return subprocess.check_output([sys.executable, "-c", CAPPED, path], text=True, timeout=DEADLINE)


@capped
@pytest.mark.parametrize("name", CASES)
def test_past_a_limit(tmp_path, name):
    content, message = CASES[name]
    (tmp_path / name).write_text(content())
    assert message in refusal(tmp_path / name)


@capped
def test_a_gzip_file_that_expands_too_far(tmp_path):
    (tmp_path / "a.jsonl.gz").write_bytes(gzip.compress(MEGABYTE) * MEGABYTES)
    assert "expands past the limit" in refusal(tmp_path / "a.jsonl.gz")


@capped
def test_a_zip_archive_that_expands_too_far(tmp_path):
    path = tmp_path / "a.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive, archive.open("dialogues.json", "w") as member:
        member.writelines([MEGABYTE] * MEGABYTES)
    assert "expands past the limit" in refusal(path)


def test_a_dialogue_at_the_limits_is_read(tmp_path):
    (tmp_path / "a.jsonl").write_text(dialogue(limits.TURNS, limits.ACTS_IN_TURN))
    assert [(len(d.turns), len(d.turns[0])) for d in read([tmp_path / "a.jsonl"])] == [(2_000, 200)]
