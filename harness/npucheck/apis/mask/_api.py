"""All that the harness knows of `mask`."""

from npucheck.apis.mask import _requirements as rule
from npucheck.apis.mask import _shrink
from npucheck.apis.mask._client import MaskClient
from npucheck.apis.mask._judge import compare, inapplicable
from npucheck.apis.mask._preconditions import require_defined
from npucheck.apis.mask._schema import SCHEMAS
from npucheck.core._api import Api

API = Api(
    name="mask",
    title="Ascend aclnnMaxPool2dWithMask",
    calls={rule.CALL: rule.SCOPE},
    require_defined=require_defined,
    compare=compare,
    inapplicable=inapplicable,
    client=MaskClient,
    schemas=SCHEMAS,
    smaller=_shrink.smaller,
)
