"""No policy says what the logs do not show in similar situations, before or after learning."""

import pytest
from toys import ORDERING, model_of, said, state_after, write

from apfsba.api import Service
from apfsba.policies.registry import POLICIES
from apfsba.simulation.learning import learn

UTILITY = """
[success]
any = [["paid"]]
[[rule]]
system = ["take_payment"]
set = ["paid"]
"""
BILLS = [" / pay / take_payment"] * 50 + [" / leak / ask_address / address / send_plumber"] * 12


@pytest.fixture(scope="module", params=["before learning", "after learning"])
def utility(request):
    """The rule rewards only payment, so an optimiser would take payment for a leak."""
    model = model_of([*BILLS, " / meter / read_meter"], task=UTILITY, paper=False)
    return learn(model, 3_000, [0])[0] if request.param == "after learning" else model


@pytest.mark.parametrize("policy", POLICIES)
class TestEveryPolicy:
    def test_a_settled_answer_stands(self, utility, policy):
        assert said(utility, policy, " / leak") == {"ask_address"}
        assert said(utility, policy, " / pay / take_payment / leak") == {"ask_address"}
        assert said(utility, policy, " / leak+never_heard") == {"ask_address"}

    def test_one_example_is_enough_for_a_request(self, utility, policy):
        assert said(utility, policy, " / leak / ask_address / meter") == {"read_meter"}

    def test_the_empty_opening_is_never_said_later(self, utility, policy):
        assert said(utility, policy, "") == {""}
        assert said(utility, policy, " / never_heard").isdisjoint({"", "END", "take_payment"})

    def test_a_turn_that_is_not_understood_gets_the_question_again(self, utility, policy):
        assert said(utility, policy, " / leak / ask_address / never_heard") == {"ask_address"}

    def test_a_request_that_only_failed_dialogues_hold_gets_their_reply(self, policy):
        model = model_of(BILLS, [*BILLS, " / cancel / hand_over"], task=UTILITY, paper=False)
        assert said(model, policy, " / cancel") == {"hand_over"}

    def test_no_result_comes_before_the_user_has_spoken(self, utility, policy):
        assert "take_payment" not in said(utility, policy, " / ") | said(utility, policy, " /  / ask_address / ")

    def test_an_early_yes_brings_no_result(self, policy):
        model = model_of(["hello / want / ask / give / check / yes / order / bye"] * 9, paper=False)
        assert said(model, policy, "hello / yes") <= {"ask", "check"}

    def test_an_opening_only_turn_is_never_said_later(self, policy):
        model = model_of(["hello / want / ask / give / order / bye"] * 9, paper=False)
        assert said(model, policy, "") == {"hello"}
        assert said(model, policy, "hello / huh") == {"ask"}


def test_the_paper_is_not_held_to_the_logs():
    model = model_of(["hello / give / order / bye"] * 9, paper=True)
    assert said(model, "mp", "hello / huh") == {"hello"}


def test_simulated_counts_at_an_unseen_state_do_not_replace_its_answer():
    model = model_of(["ask / give / order / bye"] * 9 + ["ask / give / ask / give / order / bye"], paper=False)
    text = "greet / give"
    state = state_after(model, text)[0]
    lucky = model.space.edge(state, state * 0 + model.space.alphabet.add(0, ("ask",)))
    assert said(model.with_simulated(lucky.repeat(3)), "mp", text) == said(model, "mp", text) == {"order"}


@pytest.mark.parametrize(("orders", "waits", "expected"), [(4, 6, "order"), (40, 160, "wait")])
def test_simulation_ranks_only_what_real_turns_cannot_separate(orders, waits, expected):
    model = model_of(["ask / give / order / bye"] * orders + ["ask / give / wait / bye"] * waits, paper=False)
    assert said(model, "tree", "ask / give") == {"wait"}
    assert said(learn(model, 3_000, [0])[0], "tree", "ask / give") == {expected}


def test_the_default_serves_the_automaton_and_follows_the_labelled_successes(cli, tmp_path):
    plans = [("hello / plan / offer_monthly / bye", False)] * 60 + [("hello / plan / offer_yearly / bye", True)] * 40
    write(tmp_path / "logs.jsonl", plans)
    (tmp_path / "task.toml").write_text(UTILITY.replace("take_payment", "offer*"))
    cli("init", "logs.jsonl", "--task", "task.toml", "--eval-dialogues", 100)
    for _ in range(2):
        conversation = Service().start()
        assert (conversation.reply().acts, conversation.reply(["plan"]).acts) == (("hello",), ("offer_yearly",))
        cli.learn()


@pytest.mark.parametrize(
    ("name", "heard", "right"),
    [("water.csv", "report_leak", "request(address)"), ("user-speaks-first.jsonl", "buy_movie_tickets", "request(")],
)
def test_the_public_cases(shared, cli, tmp_path, name, heard, right):
    logs = shared / "cases/replies" / name
    (tmp_path / "task.toml").write_text(cli("task", "draft", logs))
    cli("init", logs, "--task", "task.toml", "--eval-dialogues", 300)
    for version in (1, 2):
        acts = cli.json("explain", f"user: {heard}", "--version", version)["acts"]
        assert acts
        assert all(act.startswith(right) for act in acts)
        cli.learn("--dialogues", 3_000)


def test_simulation_never_drops_a_confirmation():
    logs = ["ask / give / order / bye"] * 4 + ["ask / give / confirm(day) / bye"] * 6
    assert said(learn(model_of(logs, paper=False), 3_000, [0])[0], "tree", "ask / give") == {"confirm(day)"}


@pytest.mark.parametrize(("guessed", "expected"), [("false", "quick"), ("true", "slow")])
def test_a_guessed_rule_corrects_only_glaring_faults(cli, tmp_path, guessed, expected):
    slow = ["ask / give / slow / ok / wait / fine / order / bye"] * 8 + ["ask / give / slow / bye"] * 2
    write(
        tmp_path / "logs.jsonl", [(text, None) for text in slow + ["ask / give / quick / ok / wait / fine / order"] * 8]
    )
    task = ORDERING.replace("[success]", f"[success]\nguessed = {guessed}").replace(
        '["give"]', '["fine"]\nsystem = ["wait"]'
    )
    (tmp_path / "task.toml").write_text(task)
    cli("init", "logs.jsonl", "--task", "task.toml", "--split", "train=100", "--policy", "tree")
    cli.learn("--dialogues", 5_000)
    assert cli.json("explain", "system: ask", "user: give", "--version", 2)["acts"] == [expected]
