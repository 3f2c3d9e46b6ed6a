"""Synthetic scenarios with true outcomes: a tiny one about ordering, and scripted managers for the bus callers."""

from random import Random

from apfsba.corpus.acts import parse_act

READ_BACK = "read_back"


def orders(count, seed=0, reading_back=0.3):
    """Records of a bot that reads some orders back. Half are misheard, and reading back mends four in five of those.

    So about 0.9 succeed with it and 0.5 without. Only the label tells that an order went out wrong.
    """
    random = Random(f"orders-{seed}")
    for number in range(count):
        said = ["ask(dish)", f"inform(dish={random.choice(['soup', 'pie', 'salad'])})"]
        said += ["ask(size)", f"inform(size={random.choice(['small', 'large'])})"]
        right = random.random() < 0.5
        if random.random() < reading_back:
            mended = not right and random.random() < 0.8
            said += [READ_BACK, "correct(dish)" if mended else "affirm"]
            right = right or mended
        said += ["place_order", "bye"]
        turns = [{"speaker": ("system", "user")[i % 2], "acts": [act]} for i, act in enumerate(said)]
        yield {"id": f"order-{seed}-{number}", "success": right, "turns": turns}


def confirming_below(threshold):
    """A manager for the bus callers that confirms a value only if its turn's confidence was under the threshold."""

    def manager(turns):
        sure, asked, stage = {}, None, "query"
        for turn in turns:
            for act in map(parse_act, turn["acts"]):
                if turn["speaker"] == "system":
                    asked = act.slot if act.name == "confirm" else None
                    stage = {"query": "inform(result)", "inform": "goodbye"}.get(act.name, "query")
                    if act.name == "no_bus":
                        sure.pop("time", None)
                elif act.name == "inform":
                    sure[act.slot], stage = turn["signals"]["confidence"] >= threshold, "query"
                elif act.slot == "next_bus":
                    sure["time"] = True
                elif act.name == "start_over":
                    sure, stage = {}, "query"
                elif act.name == "affirm" and asked:
                    sure[asked] = True
                elif act.name == "negate":
                    sure.pop(asked, None)
        doubts = [f"confirm({slot})" for slot in sure if not sure[slot]]
        questions = [f"request({slot})" for slot in ("departure", "arrival", "time") if slot not in sure]
        return [*doubts, *questions, stage][:1]

    return manager
