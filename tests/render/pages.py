"""What the renderers' tests share: awkward text, and a simulated account."""

from html.parser import HTMLParser

from scorecheck.core.result import Chart, Result, Table
from scorecheck.study.account_report import _ACCOUNT, _REPLIES

NASTY = [
    "<script>alert(1)</script>",
    '"><img src=x onerror=alert(1)>',
    "\x1b[31mred\x1b]0;title\x07\rover\u202e",
    "[bold]x[/bold] {{ 7 * 7 }}",
    "a|b **c** _d_ `e` [f](javascript:g) ![h](http://i.example) @name\n# j",
]


def elements(html):
    found = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(html)
    return found


def accounted(reported, causes, remaining, replies=(), *, unit="fraction", **whose):
    """``reported`` is an estimate with its ends, and each of ``causes`` has its n after them."""
    shared = dict(zip(("reported", "reported_low", "reported_high"), reported, strict=True))
    shared |= {"unit": unit, **(whose or {"baseline": "base", "candidate": "tuned"})}
    rest = reported[0] - sum(part[0] for part in causes.values())
    rows = [
        dict(zip(("estimate", "low", "high", "n"), part, strict=True))
        | {"cause": cause, "description": cause, **shared}
        for cause, part in {**causes, "remaining": (rest, *remaining, 9)}.items()
    ]
    tables = {
        "account": Table.of("Account", _ACCOUNT, rows, sparse=True),
        "account_replies": Table.of("Replies", _REPLIES, replies, sparse=True),
    }
    return Result("compare", "Simulated.", tables, (Chart("waterfall", "account", "Account", {}),))
