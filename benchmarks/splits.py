"""Real tables that the leakage checks were not tuned on, each with its id hidden: python -m benchmarks.splits"""

import warnings

from benchmarks.ablation.leakage import counts
from benchmarks.measuring import print_table

if __name__ == "__main__":
    warnings.simplefilter("ignore")  # notes on the tables
    print_table(("Split as they were made: clustered", "Series", "Independent"), counts([{}], "unseen"))
