import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import jsonschema
import pytest
from report import synthetic

from npucheck.report._json import report_json, schema_json

ROOT = Path(__file__).parents[3]
SCHEMA = (ROOT / "docs/report.schema.json").read_text("utf-8")


def validate(text):
    jsonschema.validate(json.loads(text), json.loads(SCHEMA))


def test_the_published_schema_is_current():
    assert json.loads(SCHEMA) == json.loads(schema_json()), (
        "run: python -m npucheck.report._json > docs/report.schema.json"
    )


def test_the_schema_takes_every_part_of_a_report_and_no_unknown_verdict():
    text = report_json(synthetic.failing())
    validate(text)
    with pytest.raises(jsonschema.ValidationError):
        validate(text.replace('"waived"', '"forgiven"'))
