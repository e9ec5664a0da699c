"""report.json and its schema. `python -m npucheck.report._json` prints the schema."""

import json

from npucheck.report._model import Report


def report_json(report: Report) -> str:
    # All in ASCII, so that whatever a name or a log holds, the file is safe to print.
    return json.dumps(report.model_dump(mode="json"), indent=1) + "\n"


def schema_json() -> str:
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(schema | Report.model_json_schema(), indent=2) + "\n"


if __name__ == "__main__":
    print(schema_json(), end="")
