"""`python -m texture_gafs` is `texture-gafs`."""

from texture_gafs.cli import run

if __name__ == "__main__":
    run()
