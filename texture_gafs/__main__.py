"""`python -m texture_gafs` is `texture-gafs`."""

from texture_gafs.cli import main

if __name__ == "__main__":
    main()
