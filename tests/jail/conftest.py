import os

import pytest

from auto_tool_agent.jail.backends import faults


def require(name):
    if fault := faults()[name]:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} does not work here: {fault}")


@pytest.fixture(params=["bwrap", "landlock", "none"])
def any_backend(request):
    if request.param != "none":
        require(request.param)
    return request.param


@pytest.fixture(params=["bwrap", "landlock"])
def backend(request):
    require(request.param)
    return request.param


@pytest.fixture
def user_namespaces():
    require("bwrap")
