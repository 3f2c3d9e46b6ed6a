"""Prints synthetic bus enquiries as a bot's database might export them, a turn a row."""

import csv
import sys

from apfsba.corpus.example import generate

rows = csv.writer(sys.stdout)
rows.writerow(["call", "who", "acts"])
for number, call in enumerate(generate(600), 1):
    rows.writerows([number, ("bot", "user")[i % 2], "|".join(acts)] for i, acts in enumerate(call.turns))
