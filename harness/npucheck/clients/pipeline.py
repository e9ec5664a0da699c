"""SynapticOS's pipelines and jobs, as sequences of calls on a device."""

from npucheck.apis.pipeline._client import PipelineClient

__all__ = ["PipelineClient"]
