"""The forecast, or the fixes, against real TVM on random graphs.

python benchmarks/differential.py [--seeds FIRST LAST] [--fix] [--save FOLDER]
"""

import argparse
from pathlib import Path

from agreement import compare
from mending import mend
from random_graphs import random_case


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs=2, default=(0, 2000))
    parser.add_argument("--fix", action="store_true", help="measure the fixes instead of the verdicts")
    parser.add_argument("--save", type=Path, help="a folder for the graphs whose verdict is wrong")
    options = parser.parse_args()
    cases = ((f"seed{seed}", random_case(seed)) for seed in range(*options.seeds))
    print(mend(cases) if options.fix else compare(cases, options.save))


if __name__ == "__main__":
    main()
