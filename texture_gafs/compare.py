"""`python -m texture_gafs.compare` is `texture-gafs compare`."""

import sys

from texture_gafs.cli import main

if __name__ == "__main__":
    main(["compare", *sys.argv[1:]])
