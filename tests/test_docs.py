"""The commands and code in the docs run. docs/upkeep.md has a test of its own."""

import os
import re
import runpy
import shutil
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from databases import DEADLINE

from apfsba.storage.schema import metadata

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]

# Slow commands get small sizes, and those that run until stopped go to the background once they have started.
PRELUDE = """
set -euo pipefail
trap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT
started() { until grep -q "$1" "$2"; do kill -0 $!; sleep 0.1; done; }
apfsba() {
  case $1 in
    serve) : >serve.log; "$APFSBA" "$@" >serve.log 2>&1 & started 127.0.0.1 serve.log ;;
    daemon) : >daemon.log
      "$APFSBA" "$@" --dialogues 300 --eval-dialogues 100 2>daemon.log & started "version" daemon.log ;;
    learn) "$APFSBA" "$@" --dialogues 300 --eval-dialogues 100 ;;
    init | rebuild) "$APFSBA" "$@" --eval-dialogues 100 ;;
    reproduce) "$APFSBA" "$@" --policy ap --depths 2 --betas 1 --dialogues 100 --learn 100 --jobs 1 ;;
    *) "$APFSBA" "$@" </dev/null ;;
  esac
}
curl() { command curl --fail --noproxy '*' "$@"; }
"""
ELSEWHERE = ("make ", "pip install ", "python3 -m venv", ". .venv", "python -m benchmarks")
"""Set-up and measurement, which CI, tests/test_packaging.py and the benchmarks themselves cover."""


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.MULTILINE | re.DOTALL)


def run_page(page, *replacements):
    lines = [line for line in "".join(blocks(page, "sh")).splitlines() if not line.startswith(ELSEWHERE)]
    with socket.create_server(("127.0.0.1", 0)) as free:
        script = "\n".join(lines).replace("8000", str(free.getsockname()[1]))
    for old, new in replacements:
        script = script.replace(old, new)
    if "curl" in script and not shutil.which("curl"):
        pytest.skip("curl is not installed")
    Path("examples").symlink_to(ROOT / "examples")
    programs = Path(sys.executable).parent
    env = os.environ | {"APFSBA": str(programs / "apfsba"), "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(
        ["bash", "-c", PRELUDE + script], env=env, capture_output=True, text=True, timeout=3 * DEADLINE
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_every_page_with_commands_is_run_here():
    commands = {page.name for page in PAGES if re.search(r"^\s*apfsba ", "".join(blocks(page, "sh")), re.MULTILINE)}
    assert commands == {
        "README.md",
        "your-logs.md",
        "backend.md",
        "success.md",
        "learning.md",
        "http.md",
        "explaining.md",
        "results.md",
        "unseen-callers.md",
        "upkeep.md",
        "outcomes.md",
        "trials.md",
        "corrections.md",
        "rasa.md",
    }


def test_the_readme():
    assert "Version 1 is active" in run_page("README.md", ("apfsba serve", "apfsba serve --port 0"))


def test_the_walk_through():
    printed = run_page("docs/your-logs.md")
    assert '"filled":' in printed
    assert "Queued 50 dialogues as import 2; 600 duplicates" in printed


def test_saying_what_success_is():
    assert "Useless managers" in run_page("docs/success.md")


def test_sessions_and_versions():
    assert "Version 2 is now active" in run_page("docs/learning.md")


def test_learning_from_outcomes():
    assert "departs from the logs" in run_page("docs/outcomes.md")


def test_behind_a_backend():
    assert "for 6. Shall I book that?\nYour table is booked" in run_page("docs/backend.md")


def test_going_live():
    assert "The trial of version 2 has ended" in run_page("docs/trials.md")
    exec(blocks("docs/trials.md", "python")[0], {})


def test_correcting_a_reply():
    printed = run_page("docs/corrections.md")
    assert "Kept 1 test" in printed
    assert printed.count("passes 1 of 1 test") == 2
    assert printed.count("under the amended task") == 2


def test_serving(db, capsys):
    exec(blocks("docs/serving.md", "python")[0], {})
    assert "Elm Square" in capsys.readouterr().out
    assert '"queued":1' in run_page("docs/http.md").replace(" ", "")


def test_explaining_a_reply(db):
    assert "Decision: " in run_page("docs/explaining.md")


@pytest.mark.parametrize(("page", "printed"), [("results", "Table 3"), ("unseen-callers", "system accuracy")])
def test_the_pages_of_results(shared, page, printed):
    for corpus in ("letsgo", "dstc2"):
        Path(corpus).symlink_to(shared / "corpora" / corpus)
    assert printed in run_page(f"docs/{page}.md", ("0 1 2 3 4", "0"))


def test_the_rasa_page(shared):
    shutil.copytree(shared / "corpora/rasa/helpdesk-assistant", "my-bot")
    Path("my-bot").chmod(0o755)
    run_page("docs/rasa.md")
    assert Path("my-bot/rasa_policy.py").exists()


def test_the_sql(db):
    with closing(sqlite3.connect(db)) as connection:
        rows = connection.execute(*blocks("docs/architecture.md", "sql")).fetchall()
    assert "welcome" in rows[0][0]


def test_the_architecture_names_every_table():
    page = (ROOT / "docs/architecture.md").read_text("utf-8").partition("## Tables")[2]
    named = re.findall(r"`(\w+)`", "".join(re.findall(r"^\|.*?\|", page, re.MULTILINE)))
    assert set(named) == set(metadata.tables)


def test_the_command_reference_is_current():
    page = runpy.run_path(str(ROOT / "docs/reference.py"))["page"]()
    assert (ROOT / "docs/commands.md").read_text("utf-8") == page


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, _, anchor in (link.partition("#") for link in re.findall(r"\]\((.*?)\)", page.read_text("utf-8"))):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
