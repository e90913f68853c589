"""`python -m fuzzyctl` is the `fuzzyctl` command."""

import sys

from fuzzyctl.cli import main

if __name__ == "__main__":
    sys.exit(main())
