import pytest
from missing_programs import require, require_jail


@pytest.fixture(params=["bwrap", "landlock", "none"])
def any_backend(request):
    require_jail(request.param)
    return request.param


@pytest.fixture(params=["bwrap", "landlock"])
def backend(request):
    require_jail(request.param)
    return request.param


@pytest.fixture
def user_namespaces():
    require_jail("bwrap")
    require("unshare")
