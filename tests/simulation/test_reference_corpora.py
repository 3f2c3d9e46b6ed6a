"""Agreement on the public corpora with an outside implementation of the paper, where one is at hand."""

import importlib.util
import json
import math
import random

import pytest

CORPORA = {"letsgo": "letsgo/calls.jsonl", "dstc2": "dstc2/train.jsonl"}


@pytest.fixture(params=CORPORA)
def plain(request, shared, cli, tmp_path):
    """The plain module, its task, manager and user, and a database made from the same halves."""
    spec = importlib.util.spec_from_file_location("plain", shared / "tools/plain.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    records = list(map(json.loads, (shared / "corpora" / CORPORA[request.param]).read_text().splitlines()))
    for start, role in enumerate(("manager", "user")):
        (tmp_path / f"{role}.jsonl").write_text("\n".join(json.dumps(r | {"role": role}) for r in records[start::2]))
    cli("init", "manager.jsonl", "user.jsonl", "--task", request.param, "--paper", "--policy", "mp")
    task = module.Task(shared / f"tasks/{request.param}.toml")
    manager = module.Automaton(task, module.read("manager.jsonl"), manager=True)
    return module, task, manager, module.Automaton(task, module.read("user.jsonl"))


def test_edge_counts_are_equal(plain, cli):
    module, task, manager, user = plain
    exported = cli.json("export")
    for name, automaton in (("manager", manager), ("user", user)):
        ours = {
            (edge["turn"], *map(tuple, (edge["system"], edge["user"])), frozenset(edge["attributes"]), acts): edge[
                "count"
            ]
            for edge in exported[name]
            for acts in [module.END if edge["acts"] is None else tuple(edge["acts"])]
            if not (name == "manager" and edge["turn"] == "system" and task.imposed(acts))
        }
        assert ours == {(*state, acts): n for state, edges in automaton.counts.items() for acts, n in edges.items()}


@pytest.mark.parametrize("policy", ["mp", "rs"])
def test_tc_and_adl_agree_within_sampling_error(plain, cli, policy):
    module, task, manager, user = plain
    theirs = module.evaluate(task, module.policy(manager, policy), user.sample, 20_000, random.Random(0))
    (ours,) = cli.json("evaluate", "--policy", policy, "--dialogues", 400_000)["results"]
    for key in ("tc", "adl"):
        low, high = ours[f"{key}_interval"]
        standard_error = (high - low) / 3.92 * math.sqrt(1 + 400_000 / 20_000)
        assert ours[key] == pytest.approx(theirs[key], abs=3.5 * standard_error)
