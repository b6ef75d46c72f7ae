"""Tables in S3. Their objects are copied to scratch through the broker, and so under the AWS policy."""

import re
import shutil
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import quote

from botocore.exceptions import ClientError

from auto_tool_agent.tools.aws import places
from auto_tool_agent.tools.aws.layout import service_model

MOST_OBJECTS, MOST_BYTES = 10_000, 10 * 2**30
MOST_BYTES_EACH = 2**30
"""The largest file that a jail may write."""

_AT_ONCE = 8
_WILDCARDS = {"**/": "(.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
_WILDCARD = re.compile(f"({'|'.join(map(re.escape, _WILDCARDS))})")
# What Spark, Athena and the consoles leave beside the data: _SUCCESS, _temporary/, .crc files and folder markers.
_HOLDS_NO_ROWS = re.compile(r"(^|/)(_|\.[^./])|/$|_\$folder\$$|\.metadata$")
_NARROW_IT = "Name fewer with a longer prefix or a pattern, or query them where they are, with Athena."


@dataclass(frozen=True)
class S3Object:
    bucket: str
    key: str
    size: int

    @property
    def address(self) -> str:
        return f"s3://{self.bucket}/{self.key}"

    def copy_to(self, folder: Path, first_bytes: int | None = None) -> Path:
        """The copy keeps the key's folders and ending, which tell of partitions and of the format."""
        parts = [quote(part, safe="= ") if part.strip(".") else f"%{len(part)}" for part in self.key.split("/")]
        path = Path(folder, self.bucket, *parts)
        path.parent.mkdir(parents=True, exist_ok=True)
        part = {"Range": f"bytes=0-{first_bytes - 1}"} if first_bytes else {}
        with path.open("wb") as file:
            shutil.copyfileobj(_call("GetObject", Bucket=self.bucket, Key=self.key, **part)["Body"], file, 2**20)
        return path


def download(address: str, folder: Path) -> list[Path]:
    """Copies all that an address stands for, in the order of the keys."""
    objects = objects_at(address)
    size = sum(one.size for one in objects)
    if size > MOST_BYTES:
        raise ValueError(f"{address} holds {size / 2**30:.1f} GB, and the limit is {MOST_BYTES >> 30} GB. {_NARROW_IT}")
    if large := next((one for one in objects if one.size > MOST_BYTES_EACH), None):
        raise ValueError(
            f"{large.address} has {large.size / 2**30:.1f} GB, and the limit for one object is "
            f"{MOST_BYTES_EACH >> 30} GB. Query it with Athena, or download it and name the file."
        )
    folder.mkdir(exist_ok=True)
    if size > shutil.disk_usage(folder).free:
        raise OSError(
            f"{address} holds {size >> 20:,} MB, and the temporary folder has less room. Set TMPDIR to another."
        )
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        return list(pool.map(lambda one: one.copy_to(folder), objects))


def objects_at(address: str) -> list[S3Object]:
    """The object of that key, or else those in that folder at any depth, or those that match a pattern."""
    objects = []
    for one in each_object_at(address):
        objects.append(one)
        if len(objects) > MOST_OBJECTS:
            raise ValueError(f"{address} holds more than {MOST_OBJECTS:,} objects, which is the limit. {_NARROW_IT}")
    if not objects:
        raise FileNotFoundError(f"There is no object with data at {address}. A folder's name must be given in full.")
    endings = Counter[str]()
    for one in objects:
        endings[_ending(one.key)] += one.size
    if len(endings) > 1 and not _WILDCARD.search(address):
        raise ValueError(
            f"{address} holds objects of several kinds: {', '.join(one or 'no ending' for one in sorted(endings))}. "
            f"Choose one with a pattern, such as '{address.rstrip('/')}/**/*{endings.most_common(1)[0][0]}'."
        )
    return objects


def each_object_at(address: str) -> Iterator[S3Object]:
    """Asks for a further page only when it is needed."""
    bucket, _, key = address.removeprefix("s3://").partition("/")
    start, *rest = _WILDCARD.split(key)
    if not rest and key and not key.endswith("/"):
        if one := _object_named(bucket, key):
            yield one
            return
        start += "/"
    pattern = re.compile("".join(_WILDCARDS.get(part) or re.escape(part) for part in rest or ["**"]), re.S)
    below = start.rfind("/") + 1
    token: dict[str, str] | None = {}
    while token is not None:
        page = _call("ListObjectsV2", Bucket=bucket, Prefix=start, **token)
        for one in page.get("Contents", ()):
            is_spare = not one["Size"] or _HOLDS_NO_ROWS.search(one["Key"][below:])
            if not is_spare and pattern.fullmatch(one["Key"], len(start)):
                yield S3Object(bucket, one["Key"], one["Size"])
        token = {"ContinuationToken": page["NextContinuationToken"]} if page["IsTruncated"] else None


def _object_named(bucket: str, key: str) -> S3Object | None:
    """A name with an ending needs no right to list. Another is listed, since a failed call taints the answer."""
    if not _ending(key):
        first = _call("ListObjectsV2", Bucket=bucket, Prefix=key, MaxKeys=1).get("Contents", ())
        return next((S3Object(bucket, key, one["Size"]) for one in first if one["Key"] == key and one["Size"]), None)
    try:
        return S3Object(bucket, key, _call("HeadObject", Bucket=bucket, Key=key)["ContentLength"])
    except ClientError as error:
        if error.response["Error"]["Code"] != "404":
            raise
        raise FileNotFoundError(f"There is no object s3://{bucket}/{key}. If it is a folder, end it with /.") from None


def _ending(key: str) -> str:
    """Such as ".csv.gz". What follows a dot in a date or an id is none."""
    found = re.search(r"\.[a-z]{2,7}(\.(gz|zip|zst))?$", PurePosixPath(key).name, re.I)
    return found[0] if found else ""


def _call(operation: str, **params: Any) -> dict[str, Any]:
    """As boto3's default client would: S3 itself finds the bucket's region and account."""
    gateway = places.gateway()
    place = places.Place(places.DEFAULT, gateway.scope.places[0].region)
    return gateway.call(place, service_model("s3").operation_model(operation), params)
