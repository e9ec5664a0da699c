"""report.json and its schema. `python -m npucheck.report._json` prints the schema."""

import json

from npucheck.report._model import Report


def report_json(report: Report) -> str:
    """A line for each key, and for each item of its list, so that grep and diff work on it."""
    fields = report.model_dump(mode="json").items()
    return "{\n" + ",\n".join(f' "{key}": {_lines(value)}' for key, value in fields) + "\n}\n"


def _lines(value: object) -> str:
    # All in ASCII, so that whatever a name or a log holds, the file is safe to print.
    if not (value and isinstance(value, list)):
        return json.dumps(value)
    return "[\n" + ",\n".join(f"  {json.dumps(item)}" for item in value) + "\n ]"


def schema_json() -> str:
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(schema | Report.model_json_schema(), indent=2) + "\n"


if __name__ == "__main__":
    print(schema_json(), end="")
