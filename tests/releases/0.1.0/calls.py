"""Every call and field in the tables of docs/serving.md."""

import json

from apfsba.api import ConflictError, InputError, Service, StorageError, UnknownVersionError

FIELDS = ("acts", "end", "version", "policy", "attributes", "slots", "smoothed", "distance", "reason")
service = Service("apfsba.db")
opening = {"speaker": "system", "acts": ["welcome", "request(departure)"]}
printed = {"replies": [], "errors": []}
for choice in ({}, {"version": "learned"}, {"version": 1, "policy": "mp", "seed": 1}):
    conversation = service.start([opening], **choice)
    for acts in (["inform(departure=Elm Square)"], ["affirm"], [], ["request(wifi)"], ["inform(time=09:00)"]):
        conversation.hear(acts)
        reply = conversation.decide()
        printed["replies"].append({field: getattr(reply, field) for field in FIELDS})
        conversation.say(reply.acts)
printed["likely"] = conversation.likely(count=2)
conversation.hear(["bye"])
printed["explained"] = conversation.explain()
printed["submitted"] = [conversation.submit(success=True, id="mine", group="caller") for _ in range(2)]
other = service.start()
other.say(["goodbye"])
for kind, mistake in (
    (UnknownVersionError, lambda: service.start(version=99)),
    (StorageError, lambda: Service("missing.db")),
    (ConflictError, lambda: other.submit(id="synthetic-0-7")),
    (InputError, lambda: service.start([opening]).decide()),
):
    try:
        mistake()
    except kind:
        printed["errors"].append(kind.__name__)
print(json.dumps(printed))
