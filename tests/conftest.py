import os

import pytest


@pytest.fixture(autouse=True, scope="session")
def _own_cache(tmp_path_factory):
    """Tests touch neither the user's cache of text vectors nor the key that signs checkpoints."""
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))
    os.environ["RISKWALK_CACHE"] = str(tmp_path_factory.mktemp("cache"))
