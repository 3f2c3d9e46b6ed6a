"""Dialogues have contexts, results say what their evidence is, and versions take held-out dialogues.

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
