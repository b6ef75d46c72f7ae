"""Makes a running jail ask again for the AWS scope, which a later turn has changed."""

import os
import sys

from auto_tool_agent import tools
from auto_tool_agent.tools.aws import places


def renew_scope() -> None:
    if os.environ.pop("AUTO_TOOL_AGENT_REGIONS", None) is None:
        return
    places.forget()
    if boto3 := sys.modules.get("boto3"):
        vars(boto3)["DEFAULT_SESSION"] = None
    for name, module in list(sys.modules.items()):
        if (name == "__main__" or name.startswith("sandbox.")) and "SCOPES" in vars(module):
            vars(module)["SCOPES"] = tools.SCOPES
