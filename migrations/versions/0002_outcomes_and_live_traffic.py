"""Dialogues have contexts, versions go on trial and take held-out dialogues, and results name their evidence.

Versions take held-out dialogues as they take the others, so that a rollback sets both kinds aside.

Schema 0001 did not record which version took a held-out dialogue. Each goes with the first training dialogue of its
import. One that has no such companion goes to the first version of every line, and so judges all, as it did.
"""

import sqlalchemy as sa
from alembic import op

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


def _add_live_traffic() -> None:
    op.add_column("dialogues", sa.Column("moment", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("dialogues", sa.Column("policy", sa.Text()))
    op.add_column("dialogues", sa.Column("keyed", sa.Boolean(), nullable=False, server_default="0"))
    op.create_index("ix_dialogues_keyed", "dialogues", ["moment"], sqlite_where=sa.text("keyed = 1"))
    op.drop_index("ix_dialogues_served_by", "dialogues")
    covered = ["policy", "served_by", "moment", "id", "success", "completed", "length"]
    op.create_index("ix_dialogues_policy", "dialogues", covered)
    op.add_column("pointers", sa.Column("manual", sa.Boolean(), nullable=False, server_default="0"))
    op.add_column("pointers", sa.Column("explore", sa.Float(), nullable=False, server_default="0.1"))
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
