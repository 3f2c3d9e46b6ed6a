"""Alerts, as `status` and `report` show them."""

from collections.abc import Iterable

from apfsba.cli.views.parts import View, line
from apfsba.daemon.alerts import Alert


def alerts(raised: Iterable[Alert]) -> View:
    for alert in raised:
        yield line(f"Alert: {alert.message}.", "bold red")
