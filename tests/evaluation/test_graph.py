import json
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

needs_graphviz = pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")


def drawn_texts(source):
    done = subprocess.run(["dot", "-Tsvg"], input=source.encode(), capture_output=True, check=True)
    assert done.stderr == b""
    texts = ElementTree.fromstring(done.stdout).iter("{http://www.w3.org/2000/svg}text")
    return [text.text.strip() for text in texts]


def test_the_graph_grows_from_the_start_by_its_busiest_edges(db, cli):
    small, whole = cli.json("graph", "--edges", 12), cli.json("graph", "--edges", 10**6)
    exported = json.loads(cli("export"))["manager"]
    assert sorted(edge["count"] for edge in whole["edges"]) == sorted(edge["count"] for edge in exported)
    assert small["edges"] == whole["edges"][:12]
    reached = {0}
    for i, edge in enumerate(small["edges"]):
        assert edge["source"] in reached
        assert edge["count"] == max(other["count"] for other in whole["edges"][i:] if other["source"] in reached)
        reached.add(edge["target"])
    assert 0 < small["share"] < whole["share"] == 1


def test_the_user_model_can_be_drawn_and_learning_leaves_it_alone(db, cli):
    cli.learn()

    def edges(version, model):
        return cli.json("graph", "--version", version, "--model", model)["edges"]

    assert edges(1, "user") == edges(2, "user") != edges(2, "manager")


@needs_graphviz
def test_graphviz_draws_every_act(db, cli):
    acts = {act for edge in cli.json("graph")["edges"] for act in edge["acts"] or ()}
    assert acts <= set(drawn_texts(cli("graph")))


@needs_graphviz
def test_acts_stay_text(cli):
    acts = ['say"]; x -> y [label="', "back\\", r"\N\l", "<b>&amp;</b>", "né"]
    turns = [{"speaker": "system", "acts": [*acts, "bell\x07", "x" * 400]}, {"speaker": "user", "acts": ["yes"]}]
    Path("calls.jsonl").write_text(json.dumps({"turns": turns}))
    cli("init", "calls.jsonl", "--task", "letsgo", "--split", "train=100", "--policy", "mp")
    assert {*acts, r"bell\x07", "x" * 80 + "…", "end"} <= set(drawn_texts(cli("graph")))
