"""`python -m cli` in a checkout, where the root folder stands in for the installed package."""

import sys
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from pathlib import Path

if __name__ == "__main__":
    root = ModuleSpec("apfsba", None, is_package=True)
    root.submodule_search_locations = [str(Path(__file__).resolve().parents[1])]
    sys.modules.setdefault("apfsba", module_from_spec(root))

    from apfsba.cli.main import main

    sys.exit(main())
