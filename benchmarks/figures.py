"""Write the figures of the docs: python -m benchmarks.figures DATA_FOLDER [WORD ...]

A page marks the place of a benchmark's output by `<!-- benchmarks.NAME ARGUMENTS -->` and `<!-- end -->`. Each is
run, or only those whose mark holds one of the words. DATA in a mark stands for the data folder.
"""

import re
import subprocess
import sys
from pathlib import Path

from benchmarks.measuring import arguments
from texture_gafs.utils.atomic_writes import write_atomically

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"<!-- (benchmarks\.[^>]*) -->\n(.*?)<!-- end -->", re.DOTALL)


def block_of(command: str, output: str) -> str:
    paragraphs = re.sub(r"(?m)(?<=\|\n)(?=[^|\n])", "\n", output.strip())  # text must not run on from a table
    return f"<!-- {command} -->\n`python -m {command}`\n\n{paragraphs}\n<!-- end -->"


def _rewrite(page: Path, command: str, folder: Path) -> None:
    words = [word.replace("DATA", str(folder.resolve())) for word in command.split()]
    output = subprocess.run(
        [sys.executable, "-m", *words], cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True
    ).stdout
    text = page.read_text(encoding="utf-8")
    write_atomically(
        page, BLOCK.sub(lambda found: block_of(command, output) if found[1] == command else found[0], text)
    )


def main() -> None:
    folder, words = arguments(__doc__)
    for page in sorted(ROOT.glob("docs/*.md")):
        for command, _ in BLOCK.findall(page.read_text(encoding="utf-8")):
            if not words or any(word in command for word in words):
                print(command, file=sys.stderr)
                _rewrite(page, command, folder)


if __name__ == "__main__":
    main()
