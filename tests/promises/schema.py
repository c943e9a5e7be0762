"""The result's JSON Schema, made from its types."""

import msgspec

from scorecheck.core.result import SCHEMA, Result

_ABOUT = {
    "Result": "A verdict in plain words, with the tables and caveats behind it.",
    "Table": "Each row has a value for every column. Numbers are unrounded, and null is unknown.",
    "Column": "`meaning` says how to show a value. `brief` columns make up the one-screen view.",
    "Caveat": "A reason for doubt. A blocker is one that could change the verdict.",
    "Chart": "`fields` maps the chart's roles to columns of the result's `table`.",
    "Gate": "The outcome of a rule that the user asked to have enforced.",
}


def schema():
    """It stays open to more fields, meanings and kinds of chart, so later results fit it too."""
    made = msgspec.json.schema(Result)
    kinds = made["$defs"]
    for name, kind in kinds.items():
        kind["description"] = _ABOUT[name]
        kind["required"] = list(kind["properties"])
        for field in kind["properties"].values():
            field.pop("default", None)
    for name, field in (("Column", "meaning"), ("Chart", "kind")):
        known = kinds[name]["properties"][field]["enum"]
        kinds[name]["properties"][field] = {"type": "string", "examples": known}
    kinds["Result"]["properties"] = {"schema": {"const": SCHEMA}} | kinds["Result"]["properties"]
    kinds["Result"]["required"].insert(0, "schema")
    cell = {"type": ["string", "number", "boolean", "null"]}
    kinds["Table"]["properties"]["rows"]["items"]["additionalProperties"] = cell
    dialect = "https://json-schema.org/draft/2020-12/schema"
    return {"$schema": dialect, "title": "A scorecheck result", **made}
