"""`python -m cli` in a checkout, where the root folder stands in for the installed package."""

import sys
from pathlib import Path

if __name__ == "__main__":
    # A sweep's workers inherit `sys.path`, and so import the same code.
    sys.path.insert(0, str(Path(__file__).resolve().parents[1] / ".checkout"))

    from apfsba.cli.main import main

    sys.exit(main())
