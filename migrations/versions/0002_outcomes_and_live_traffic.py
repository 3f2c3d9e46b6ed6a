"""Dialogues have contexts, versions go on trial and take held-out dialogues, and results name their evidence.

Tests can be kept. Nothing personal stays in digests, ids, groups, times or paths.

Versions take held-out dialogues as they take the others, so that a rollback sets both kinds aside.

Schema 0001 did not record which version took a held-out dialogue. Each goes with the first training dialogue of its
import. One that has no such companion goes to the first version of every line, and so judges all, as it did.
"""

from itertools import groupby

import sqlalchemy as sa
from alembic import op

from apfsba.corpus import times
from apfsba.migrations.cleaning import clean

revision = "0002"
down_revision = "0001"

_TAKE_HELD_OUT = """
WITH companions AS (
    SELECT import_id, min(id) AS dialogue FROM dialogues WHERE id IN (SELECT dialogue FROM takes) GROUP BY import_id
), held AS (
    SELECT id, companions.dialogue AS companion FROM dialogues LEFT JOIN companions USING (import_id)
    WHERE role IN ('validation', 'test') AND NOT waiting
)
INSERT INTO takes (version, dialogue, merged)
SELECT takes.version, held.id, 0 FROM held JOIN takes ON takes.dialogue = held.companion
UNION ALL
SELECT versions.id, held.id, 0 FROM held JOIN versions ON versions.id = versions.root WHERE held.companion IS NULL
"""
_TIMES = """
SELECT dialogues.id, time, import_id, strftime('%s', created) + 0, strftime('%s', 'now') + 0
FROM dialogues LEFT JOIN imports ON imports.id = import_id ORDER BY dialogues.id
"""


def upgrade() -> None:
    op.execute(_TAKE_HELD_OUT)
    op.create_table(
        "contexts",
        sa.Column("dialogue", sa.Integer(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["dialogue"], ["dialogues.id"], op.f("fk_contexts_dialogue"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("dialogue", name=op.f("pk_contexts")),
    )
    with op.batch_alter_table("results", recreate="always") as results:
        results.add_column(sa.Column("evidence", sa.Text(), nullable=False, server_default="simulated"))
    _add_live_traffic()
    _add_identity()
    clean(op.get_bind())
    _fill_moments()
    _add_tests()


def _add_identity() -> None:
    op.add_column("dialogues", sa.Column("logged", sa.Boolean()))
    op.add_column("dialogues", sa.Column("growth", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("dialogues", sa.Column("run", sa.Integer()))
    op.add_column("dialogues", sa.Column("place", sa.Integer()))
    op.add_column("dialogues", sa.Column("mark", sa.Text()))
    op.add_column("dialogues", sa.Column("former", sa.Text()))
    op.add_column("dialogues", sa.Column("fingerprint", sa.Text()))
    op.add_column("dialogues", sa.Column("legacy", sa.Boolean(), nullable=False, server_default="0"))
    op.create_index("ix_dialogues_run", "dialogues", ["run", "place"], sqlite_where=sa.text("run IS NOT NULL"))
    op.create_index("ix_dialogues_former", "dialogues", ["former"], sqlite_where=sa.text("former IS NOT NULL"))


def _add_tests() -> None:
    op.create_table(
        "tests",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("created", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("content", sa.Text(), nullable=False),
        sa.Column("first", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_tests")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "test_failures",
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("test", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["version"], ["versions.id"], op.f("fk_test_failures_version"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["test"], ["tests.id"], op.f("fk_test_failures_test"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("version", "test", name=op.f("pk_test_failures")),
    )


def _fill_moments() -> None:
    """A dialogue's `time`, or else when its import was stored. A posted one goes with the import before it.

    A time that is no date is dropped, since it may be any text.
    """
    connection = op.get_bind()
    rows = connection.exec_driver_sql(_TIMES).all()
    moments = []
    stored = 0
    for (_, created, now), of_import in groupby(rows, key=lambda row: row[2:]):
        dialogues = [row[:2] for row in of_import]
        day_first = times.day_comes_first(time for _, time in dialogues if time)
        stored = created or stored
        for number, time in dialogues:
            when = times.parse(time, day_first)
            moment = times.moment(when, created or now) if when else stored
            moments.append((moment, when and when.isoformat(), number))
    if moments:
        connection.exec_driver_sql("UPDATE dialogues SET moment = ?, time = ? WHERE id = ?", moments)


def _add_live_traffic() -> None:
    op.add_column("dialogues", sa.Column("moment", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("dialogues", sa.Column("policy", sa.Text()))
    op.add_column("dialogues", sa.Column("keyed", sa.Boolean(), nullable=False, server_default="0"))
    op.create_index("ix_dialogues_keyed", "dialogues", ["moment"], sqlite_where=sa.text("keyed = 1"))
    op.drop_index("ix_dialogues_served_by", "dialogues")
    covered = ["policy", "served_by", "moment", "id", "success", "completed", "length"]
    op.create_index("ix_dialogues_policy", "dialogues", covered)
    op.add_column("pointers", sa.Column("manual", sa.Boolean(), nullable=False, server_default="0"))
    op.add_column("pointers", sa.Column("explore", sa.Float(), nullable=False, server_default="0.15"))
    op.add_column("pointers", sa.Column("changes", sa.Integer(), nullable=False, server_default="0"))
    op.create_table(
        "sightings",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("digest", sa.Integer(), nullable=False),
        sa.Column("posts", sa.Integer(), nullable=False),
        sa.Column("moment", sa.Integer(), nullable=False),
        sa.Column("admitted", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_sightings")),
        sa.UniqueConstraint("digest", name=op.f("uq_sightings_digest")),
    )
    op.create_table(
        "trials",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("created", sa.Text(), nullable=False),
        sa.Column("ended", sa.Text()),
        sa.Column("control", sa.Integer(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("share", sa.Float(), nullable=False),
        sa.Column("grows", sa.Boolean(), nullable=False),
        sa.Column("by_hand", sa.Boolean(), nullable=False),
        sa.Column("turn_cost", sa.Float(), nullable=False),
        sa.Column("outcome", sa.Text(), nullable=False),
        sa.Column("last_dialogue", sa.Integer()),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_trials")),
    )
    op.create_table(
        "tallies",
        sa.Column("trial", sa.Integer(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("share", sa.Float(), nullable=False),
        sa.Column("tried", sa.Boolean(), nullable=False),
        sa.Column("with_key", sa.Boolean(), nullable=False),
        sa.Column("dialogues", sa.Integer(), nullable=False),
        sa.Column("successes", sa.Integer(), nullable=False),
        sa.Column("turns", sa.Integer(), nullable=False),
        sa.Column("squared_turns", sa.Integer(), nullable=False),
        sa.Column("successful_turns", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["trial"], ["trials.id"], op.f("fk_tallies_trial")),
        sa.PrimaryKeyConstraint("trial", "version", "share", "tried", "with_key", name=op.f("pk_tallies")),
    )
    op.create_table(
        "assignments",
        sa.Column("dialogue", sa.Integer(), nullable=False),
        sa.Column("trial", sa.Integer(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("share", sa.Float(), nullable=False),
        sa.Column("tried", sa.Boolean(), nullable=False),
        sa.Column("position", sa.Integer()),
        sa.ForeignKeyConstraint(["dialogue"], ["dialogues.id"], op.f("fk_assignments_dialogue"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["trial"], ["trials.id"], op.f("fk_assignments_trial")),
        sa.PrimaryKeyConstraint("dialogue", name=op.f("pk_assignments")),
    )
    op.create_index("ix_assignments_trial", "assignments", ["trial", "position"])
