"""Making and upgrading the schema, which only Alembic does."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory

from apfsba import migrations


def _config(path: Path | None = None) -> Config:
    config = Config(attributes={"path": path})
    config.set_main_option("script_location", str(Path(migrations.__file__).parent).replace("%", "%%"))
    return config


def revisions() -> list[str]:
    """Every schema that this release knows, newest first."""
    return [script.revision for script in ScriptDirectory.from_config(_config()).walk_revisions()]


def upgrade(path: Path, revision: str = "head") -> None:
    """Bring a file, which need not exist, to a schema in one transaction."""
    command.upgrade(_config(path), revision)
