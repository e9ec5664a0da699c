"""All that the harness knows of `pipeline`."""

from npucheck.apis.pipeline._client import PipelineClient
from npucheck.apis.pipeline._judge import compare, inapplicable
from npucheck.apis.pipeline._outline import require_defined
from npucheck.apis.pipeline._profile import Profile
from npucheck.apis.pipeline._requirements import CALL, PIPELINE
from npucheck.apis.pipeline._schema import SCHEMAS
from npucheck.apis.pipeline._shrink import smaller
from npucheck.core._api import Api
from npucheck.sequences._steps import size, steps_in_words

API = Api[Profile](
    name="pipeline",
    title="SynapticOS pipelines and jobs",
    calls={CALL: PIPELINE},
    require_defined=require_defined,
    compare=compare,
    inapplicable=inapplicable,
    client=PipelineClient,
    schemas=SCHEMAS,
    smaller=smaller,
    describe=steps_in_words,
    size=size,
)
