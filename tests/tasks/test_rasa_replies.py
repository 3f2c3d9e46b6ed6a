from pathlib import Path

import pytest

from apfsba.api import Service
from apfsba.corpus.readers import read

DOMAIN = """
forms: {order_form: {required_slots: [size]}}
slots:
  member: {type: bool}
  name: {type: text}
  note: {type: any}
  age: {type: float}
"""
STORIES = "stories: [{story: a, steps: [{intent: chat}, {action: utter_chat}]}]"
RULES = """
rules:
- {rule: a, steps: [{or: [{intent: hi}, {intent: hey}]}, {action: utter_hi}, {action: utter_ask}]}
- {rule: b, conversation_start: true, steps: [{intent: hi}, {action: utter_welcome}]}
- {rule: c, steps: [{intent: price}, {action: utter_full}], condition: [{slot_was_set: [{note: ignored}]}]}
- {rule: d, condition: [{slot_was_set: [{member: true}]}], steps: [{intent: price}, {action: utter_half}]}
- {rule: e, condition: [{slot_was_set: [{name: Ann}]}], steps: [{intent: who}, {action: utter_name}]}
- {rule: f, condition: [{slot_was_set: [{name: null}]}], steps: [{intent: who}, {action: utter_stranger}]}
- {rule: g, steps: [{intent: price, entities: [city]}, {action: utter_local}]}
- {rule: h, steps: [{intent: order}, {action: order_form}, {active_loop: order_form}]}
- rule: i
  condition: [{active_loop: order_form}]
  steps: [{action: order_form}, {active_loop: null}, {action: send}]
- rule: j
  condition: [{active_loop: order_form}]
  steps: [{intent: hey}, {action: action_deactivate_loop}, {active_loop: null}]
- {rule: k, steps: [{intent: leave}, {action: utter_sure}, {intent: yes}, {action: utter_bye}]}
- {rule: l, steps: [{intent: wipe}, {action: utter_sure}, {intent: yes}, {action: utter_wiped}]}
- {rule: m, wait_for_user_input: false, steps: [{intent: more}, {action: utter_more}]}
- {rule: n, steps: [{action: a}, {action: b}]}
- {rule: o, steps: [{intent: pay}, {action: check}, {slot_was_set: [{member: true}]}, {action: pay}]}
- {rule: p, condition: [{slot_was_set: [{age: 3}]}], steps: [{intent: age}, {action: utter_age}]}
- {rule: q, steps: [{user: Hello}, {action: utter_hi}]}
"""
FORM = "order_form active_loop(order_form)"


@pytest.fixture
def bot():
    Path("bot").mkdir()
    for name, text in {"domain": DOMAIN, "stories": STORIES, "rules": RULES}.items():
        Path(f"bot/{name}.yml").write_text(text)
    return "bot"


def found(cli, folder):
    """What `task draft` and `init` say on standard error."""
    _, task, drafting = cli.run("task", "draft", folder)
    Path("task.toml").write_text(task)
    status, _, founding = cli.run("init", folder, "--task", "task.toml", "--policy", "mp", "--eval-dialogues", 100)
    assert status == 0, founding
    return drafting + founding


def test_rules_are_said_under_their_conditions(cli, bot):
    assert "lacks" not in found(cli, bot)
    conversations = [
        {"hi": "utter_welcome", "hi inform(x)": "utter_hi utter_ask", "hey": "utter_hi utter_ask"},
        {"price slot_was_set(member=true)": "utter_half", "price slot_was_set(member=false)": "utter_full"},
        {"price inform(city=Rome)": "utter_local", "price": "utter_full"},
        {"who slot_was_set(name=Bob)": "utter_name", "who slot_was_reset(name)": "utter_stranger"},
        {"order": FORM, "price": f"utter_full {FORM}", "form_ended(order_form)": "send", "hi": "utter_hi utter_ask"},
        {"order": FORM, "hey": "action_deactivate_loop active_loop(null)", "price": "utter_full"},
        {"leave": "utter_sure", "yes": "utter_bye"},
        {"leave": "utter_sure", "wipe": "utter_sure", "yes": "utter_wiped"},
    ]
    service = Service("apfsba.db")
    for expected in conversations:
        conversation = service.start()
        replies = {heard: conversation.reply(heard.split()) for heard in expected}
        assert {heard: " ".join(reply.acts) for heard, reply in replies.items()} == expected
        assert {reply.reason for reply in replies.values()} == {"fixed"}


def test_a_draft_names_the_rules_left_out_and_the_stories_overruled(cli, bot):
    Path("bot/more.yml").write_text("stories: [{story: b, steps: [{intent: leave}, {action: utter_stay}]}]")
    _, _, notes = cli.run("task", "draft", bot)
    assert "Wrote 12 of the bot's 17 Rasa rules" in notes
    for cause in ("does not wait", "follows another action", "in the same turn", "float", "gives text"):
        assert cause in notes
    assert "overrules the story at bot/more.yml:1" in notes


def test_a_broken_domain_only_costs_the_rules_that_need_it(cli, bot):
    Path("bot/domain.yml").write_text("slots: [")
    notes = found(cli, bot)
    assert "cannot read the YAML" in notes
    assert "in no domain file" in notes


def test_init_says_that_the_task_lacks_the_rules(cli, bot):
    Path("task.toml").write_text(cli("task", "draft", "bot/stories.yml"))
    _, _, notes = cli.run("init", bot, "--task", "task.toml", "--policy", "mp", "--eval-dialogues", 100)
    assert "lacks 12 of the bot's rules" in notes


@pytest.mark.parametrize(("name", "rules"), [("financial-demo", 20), ("helpdesk-assistant", 7)])
def test_a_public_bots_stories_are_reproduced_with_its_rules(cli, shared, name, rules):
    folder = shared / "corpora/rasa" / name
    assert f"Wrote {rules} of the bot's {rules} " in found(cli, folder)
    wrong = []
    service = Service("apfsba.db")
    assert service.start().reply(["goodbye"]).acts == ("utter_goodbye",)
    for story in read([folder]):
        conversation = service.start()
        conversation.say(story.turns[0])
        for heard, said in zip(story.turns[1::2], story.turns[2::2], strict=False):
            conversation.hear(heard)
            reply = conversation.decide()
            if [act for act in reply.acts if "(" not in act] != [act for act in said if "(" not in act]:
                wrong.append((story.origin, heard, said, reply.acts, reply.reason))
            conversation.say(said)
    assert wrong == []


def test_a_slot_that_names_the_next_form_steers_the_reply(cli):
    story = "- steps: [{intent: %s}, {action: ask}, {slot_was_set: [{next: %s}]}, {intent: ok}, {action: %s}]\n"
    stories = "".join(story % (form[0], form, form) for form in ("pay", "send"))
    rules = "rules: [{rule: r, steps: [{intent: hi}, {action: utter_hi}]}]\n"
    Path("bot.yml").write_text(f"forms: {{pay: {{}}, send: {{}}}}\n{rules}stories:\n{stories}")
    assert 'keep_values = ["next"]' in cli("task", "draft", "bot.yml")


def test_a_story_that_begins_with_an_action_applies_in_the_middle_of_a_dialogue(cli):
    fragment = "- steps: [{action: utter_%s}, {intent: affirm}, {action: utter_ok}]\n"
    whole = "- steps: [{intent: pay_%s}, {action: ask_%s}, {intent: affirm}, {action: action_send}]\n"
    opening = "- steps: [{intent: %s}, {action: utter_%s}]\n"
    topics = ("help", "hours", "fees")
    stories = [fragment % one + opening % (one, one) for one in topics] + [whole % (one, one) for one in "ab"]
    Path("bot.yml").write_text("stories:\n" + "".join(stories))
    Path("task.toml").write_text(cli("task", "draft", "bot.yml"))
    cli("init", "bot.yml", "--task", "task.toml")
    for topic in topics:
        conversation = Service().start()
        assert conversation.reply([topic]).acts == (f"utter_{topic}",)
        assert conversation.reply(["affirm"]).acts == ("utter_ok",)
