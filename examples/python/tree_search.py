"""A beam search over a live interpreter, for a game that can neither undo a move nor copy itself.

The game is Flood-It: each move gives the region at the top left a new colour, until the board has only one. A node of
the search is a sandbox, and trying a move is forking it and running one line.
"""

from dataclasses import dataclass

import forkflush

COLOURS = range(4)
BEAM_WIDTH = 4

GAME = f"""
import random

rng = random.Random(1)
board = {{(x, y): rng.randrange({len(COLOURS)}) for x in range(8) for y in range(8)}}
region = {{(0, 0)}}

def play(colour):
    "Returns how many cells are left outside the region."
    edge = list(region)
    while edge:
        x, y = edge.pop()
        for cell in [(x + 1, y), (x - 1, y), (x, y + 1), (x, y - 1)]:
            if cell not in region and board.get(cell) == colour:
                region.add(cell)
                edge.append(cell)
    return len(board) - len(region)

play(board[0, 0])
"""


@dataclass
class Node:
    box: forkflush.Sandbox
    moves: list[int]
    cells_left: int


def expand(beam: list[Node]) -> list[Node]:
    """Tries every move in every node, on all cores."""
    boxes = [node.box.fork() for node in beam for _ in COLOURS]
    paths = [[*node.moves, colour] for node in beam for colour in COLOURS]
    results = forkflush.run_all(boxes, python=[f"play({path[-1]})" for path in paths])
    return [Node(box, path, int(result.stdout)) for box, path, result in zip(boxes, paths, results, strict=True)]


def search(root: Node, width: int) -> Node:
    beam = [root]
    while beam[0].cells_left > 0:
        beam = sorted(expand(beam), key=lambda node: node.cells_left)[:width]
    return beam[0]


def main() -> None:
    box = forkflush.Sandbox()
    root = Node(box, [], int(box.python(GAME).stdout))
    print(f"greedy play takes {len(search(root, 1).moves)} moves")
    best = search(root, BEAM_WIDTH)
    print(f"a beam of {BEAM_WIDTH} takes {len(best.moves)} moves: {best.moves}")

    # No move has touched the root, so it can confirm the solution.
    replayed = box.python(f"[play(colour) for colour in {best.moves}][-1]")
    print(f"replayed in the root, they leave {int(replayed.stdout)} cells")


if __name__ == "__main__":
    main()
