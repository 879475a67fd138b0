"""The library's C code for JSON: nested records, written and read again."""

import json

RECORDS = 400
ROUNDS = 40


def record(number: int) -> dict[str, object]:
    return {
        "id": number * 7919,
        "name": f'customer "{number}" of Zürich',
        "active": number % 3 == 0,
        "referrer": None,
        "balance": number * 1.37,
        "tags": [f"tag-{(number + place) % 17}" for place in range(4)],
        "orders": [{"item": number + place, "count": place + 1, "note": "by post\n"} for place in range(3)],
    }


def main() -> None:
    records = [record(number) for number in range(RECORDS)]
    written = 0
    for number in range(ROUNDS):
        text = json.dumps(records)
        written += len(text)
        records = json.loads(text)
        records[number]["id"] = written
    print(written, records[ROUNDS - 1]["id"], records[-1]["balance"])


main()
