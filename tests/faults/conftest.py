import pytest
from harness import study_on

from polyprobe import studies


@pytest.fixture(scope="session")
def prepared(tmp_path_factory):
    """A store that holds the small study's data, and no model."""
    study = study_on(root := tmp_path_factory.mktemp("prepared"))
    studies.subword_counts(study)
    studies.probing_tasks(study)
    return root
