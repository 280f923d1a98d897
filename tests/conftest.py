import os

import pytest


@pytest.fixture(autouse=True, scope="session")
def _own_cache(tmp_path_factory):
    """Tests neither read nor fill the user's cache of text vectors."""
    os.environ["RISKWALK_CACHE"] = str(tmp_path_factory.mktemp("cache"))
