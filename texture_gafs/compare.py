"""`python -m texture_gafs.compare` is `texture-gafs compare`."""

from texture_gafs.cli import run

if __name__ == "__main__":
    run("compare")
