"""All that the harness knows of `tidl`."""

from npucheck.apis.tidl import _requirements as rules
from npucheck.apis.tidl import _shrink
from npucheck.apis.tidl._client import TidlClient
from npucheck.apis.tidl._judge import compare, inapplicable, require_defined
from npucheck.apis.tidl._runs import PARAMS_CALL, PROCESS_CALL, TABLE_CALL
from npucheck.apis.tidl._schema import SCHEMAS
from npucheck.core._api import Api

API = Api(
    name="tidl",
    title="TI TIDL custom layers",
    calls=dict.fromkeys((TABLE_CALL, PARAMS_CALL, PROCESS_CALL), rules.LAYER),
    require_defined=require_defined,
    compare=compare,
    inapplicable=inapplicable,
    client=TidlClient,
    schemas=SCHEMAS,
    smaller=_shrink.smaller,
)
