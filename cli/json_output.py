"""Results as `--json` prints them."""

import json

from apfsba.records import keyed


def as_json(result: object) -> str:
    return json.dumps(result, default=keyed, check_circular=False)
