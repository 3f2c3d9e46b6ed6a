"""Draws a database's report for the README: `python docs/picture.py apfsba.db > docs/report.svg`.

The README's database is the one that `apfsba demo` makes.
"""

import io
import re
import sys

from rich.console import Console

from apfsba.cli.views.report import history
from apfsba.operations.reports import report
from apfsba.storage.database import Database

console = Console(record=True, width=80, file=io.StringIO(), markup=False, highlight=False)
for part in history(report(Database(sys.argv[1]))):
    console.print(part)
picture = console.export_svg(title="apfsba report")
picture = picture.replace("<svg ", '<svg xml:space="preserve" ', 1)  # Or some viewers drop the columns' padding.
print(re.sub(r"\s*@font-face \{.*?\}", "", picture, flags=re.DOTALL))  # The reader's own font needs no download.
