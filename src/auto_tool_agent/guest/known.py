"""The imports that models forget. Cells get them unasked, and the forge writes them into tools."""

from auto_tool_agent import tools

_MODULES = """
    argparse ast asyncio base64 bisect boto3 botocore calendar collections configparser copy csv dataclasses decimal
    difflib filecmp fnmatch functools glob gzip hashlib heapq httpx io ipaddress itertools json logging math operator os
    pathlib pytest random re requests shlex shutil sqlite3 statistics string struct subprocess sys tarfile tempfile
    textwrap threading time tomllib typing unittest uuid zipfile
"""

_MEMBERS = {
    "auto_tool_agent.tools": " ".join(tools.__all__),
    "botocore.exceptions": "ClientError BotoCoreError",
    "collections": "Counter OrderedDict defaultdict deque namedtuple",
    "collections.abc": "Callable Generator Iterable Iterator Mapping Sequence",
    "concurrent.futures": "ThreadPoolExecutor",
    "dataclasses": "dataclass",
    "datetime": "UTC date datetime timedelta timezone",
    "decimal": "Decimal",
    "io": "BytesIO StringIO",
    "moto": "mock_aws",
    "operator": "itemgetter",
    "pathlib": "Path",
    "typing": "Any Dict List Literal Optional Set Tuple TypedDict Union",
    "unittest.mock": "MagicMock Mock patch",
    "urllib.parse": "urlencode urljoin urlparse",
    "urllib.request": "urlopen",
}

IMPORTS = {
    **{module: f"import {module}" for module in _MODULES.split()},
    **{name: f"from {module} import {name}" for module, names in _MEMBERS.items() for name in names.split()},
    "matplotlib": "import matplotlib",
    "plt": "import matplotlib.pyplot as plt",
    "np": "import numpy as np",
    "pd": "import pandas as pd",
    "urllib": "import urllib.parse, urllib.request",
}


def import_for(name: str, code: str) -> str | None:
    """The statement that gives this code the name that it lacks, if the name is well known."""
    if name == "datetime" and any(f"datetime.{member}" in code for member in ("date", "timedelta", "timezone", "UTC")):
        return "import datetime"
    return IMPORTS.get(name)


CELL_FUNCTIONS = ("final_answer", "tool_source", "search_tools")
"""What a cell has and a tool does not."""
