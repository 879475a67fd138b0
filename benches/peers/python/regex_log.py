"""Regular expressions: searching, splitting and rewriting a server's log."""

import re

LINES = 2000
ROUNDS = 4
PAGES = ["/index.html", "/api/v2/users?id=81", "/static/logo.png", "/search?q=circle+packing", "/admin/login.php"]
REQUEST = re.compile(r'(\d+(?:\.\d+){3}) (\S+) \[([^\]]+)\] "(GET|POST) (\S+)" (\d{3}) (\d+)')
SEARCHES = [r"[\w.]+@\w+\.(?:org|com)", r"\b[45]\d\d\b", r"(?i)LOGIN|admin|passw(?:or)?d", r"\?\w+=[^\s\"]*"]


def log_line(number: int) -> str:
    address = f"10.{number % 7}.{number % 251}.{number * 13 % 256}"
    user = f"user.{number % 97}@example.org" if number % 4 == 0 else "-"
    moment = f"2024-03-{number % 28 + 1:02d} {number % 24:02d}:{number % 60:02d}"
    verb = "POST" if number % 9 == 0 else "GET"
    status = [200, 200, 304, 404, 200, 500, 200][number % 7]
    return f'{address} {user} [{moment}] "{verb} {PAGES[number % len(PAGES)]}" {status} {number * 37 % 9000}'


def main() -> None:
    lines = [log_line(number) for number in range(LINES)]
    log = "\n".join(lines)
    sent = found = length = 0
    for _ in range(ROUNDS):
        for line in lines:
            request = REQUEST.match(line)
            assert request is not None
            sent += int(request.group(7))
        for pattern in SEARCHES:
            found += len(re.findall(pattern, log))
        length += len(re.sub(r"(\d{4})-(\d\d)-(\d\d)", r"\3/\2/\1", log)) + len(re.split(r"[\s/]+", log))
    print(sent, found, length)


main()
