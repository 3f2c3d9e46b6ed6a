"""Results as `--json` prints them."""

import json
from dataclasses import asdict


def as_json(result: object) -> str:
    return json.dumps(result, default=asdict)
