"""`python -m fuzzyctl` is the `fuzzyctl` command."""

import sys

from fuzzyctl.cli import program

if __name__ == "__main__":
    sys.exit(program())
