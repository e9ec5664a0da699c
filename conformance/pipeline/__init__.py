"""SynapticOS's pipelines and their jobs."""
