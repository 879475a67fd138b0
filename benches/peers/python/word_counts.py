"""Dictionaries, strings and sorting: the words of a text, its pairs of words and its anagrams."""

LINES = 5000
SYLLABLES = ["ka", "lo", "mi", "ren", "tu", "sha", "vi", "or", "ne", "pa", "dul", "es"]


def write_text() -> str:
    words = [first + second + third for first in SYLLABLES for second in SYLLABLES for third in ["", *SYLLABLES]]
    lines = []
    state = 1
    for _ in range(LINES):
        line = []
        for _ in range(10):
            state = state * 75 % 65_537
            # The product makes early words far more common than late ones, as in a real text.
            line.append(words[(state % 256) * (state // 256) * len(words) // 65_537])
        lines.append(" ".join(line).capitalize() + ".")
    return "\n".join(lines)


def main() -> None:
    counts: dict[str, int] = {}
    pairs: dict[tuple[str, str], int] = {}
    for line in write_text().splitlines():
        previous = ""
        for word in line.lower().rstrip(".").split():
            counts[word] = counts.get(word, 0) + 1
            pairs[previous, word] = pairs.get((previous, word), 0) + 1
            previous = word

    anagrams: dict[str, list[str]] = {}
    for word in counts:
        anagrams.setdefault("".join(sorted(word)), []).append(word)
    ranked = sorted(pairs.items(), key=lambda item: (-item[1], item[0]))
    report = "\n".join([f"{first:>10} {second:<10} {count}" for (first, second), count in ranked])
    print(len(counts), len(anagrams), len(report), ranked[0])


main()
