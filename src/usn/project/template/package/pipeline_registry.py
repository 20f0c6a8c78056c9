"""The study's pipelines, and those in the pipelines folder."""

from kedro.framework.project import find_pipelines
from kedro.pipeline import Pipeline

from usn.pipeline_registry import with_study_pipelines


def register_pipelines() -> dict[str, Pipeline]:
    return with_study_pipelines(find_pipelines(raise_errors=True))
