import pytest

import colonview


@pytest.fixture
def project(workspace):
    with colonview.open_project(workspace.folder) as opened:
        yield opened
