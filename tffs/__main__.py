"""`python -m tffs`."""

import sys

from tffs.cli import main

if __name__ == "__main__":
    sys.exit(main())
