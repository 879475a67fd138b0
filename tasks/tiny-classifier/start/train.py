"""Writes a nearest-mean classifier on a coarse grid of each image to model/."""

import zlib
from pathlib import Path

GRID = 6  # tune: 2..6
ROW_STEP = 2  # tune: 2..8
LEVELS = 200  # tune: 2..200 log
CLIP = 1.0  # tune: 0.2..1.0
COMPRESS = False  # tune: False | True

RECORD = 3073
CELL = 32 // GRID
MARGIN = (32 - GRID * CELL) // 2
# An expression of the record `r`. Each feature is the sum of some rows of one cell of one colour.
FEATURES = f"""[sum(sum(r[k:k+{CELL}])for k in range(c+32*y+x,c+32*(y+{CELL})+x,{32 * ROW_STEP}))
for c in(1,1025,2049)for y in {list(range(MARGIN, 32 - MARGIN - CELL + 1, CELL))}
for x in {list(range(MARGIN, 32 - MARGIN - CELL + 1, CELL))}]""".replace("\n", "").replace(", ", ",")


def class_means() -> list[list[float]]:
    features_of = eval(f"lambda r:{FEATURES}")
    examples: list[list[list[int]]] = [[] for _ in range(10)]
    for path in sorted(Path("/task/cases").glob("*.bin")):
        data = path.read_bytes()
        for start in range(0, len(data), RECORD):
            examples[data[start]].append(features_of(data[start : start + RECORD]))
    return [[sum(column) / len(rows) for column in zip(*rows, strict=True)] for rows in examples]


def main() -> None:
    means = [value for mean in class_means() for value in mean]
    middle = sum(means) / len(means)
    reach = CLIP * max(abs(value - middle) for value in means)
    low, step = middle - reach, 2 * reach / (LEVELS - 1)
    weights = bytes(min(max(round((value - low) / step), 0), LEVELS - 1) for value in means)
    count = len(weights) // 10
    model = Path("model")
    model.mkdir(exist_ok=True)
    (model / "w").write_bytes(zlib.compress(weights, 9) if COMPRESS else weights)
    (model / "predict.py").write_text(
        f"import sys,math{',zlib' * COMPRESS}\n"
        f"w=[{low:.0f}+{step:.1f}*b for b in {'zlib.decompress' * COMPRESS}(open('w','rb').read())]\n"
        f"while r:=sys.stdin.buffer.read({RECORD}):\n"
        f" f={FEATURES}\n"
        f" print(min(range(10),key=lambda c:math.dist(f,w[c*{count}:c*{count}+{count}])))\n"
    )


main()
