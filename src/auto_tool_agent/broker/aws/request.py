"""One AWS operation as the jail asked for it: how it is shown to a person, and when two are the same."""

import hashlib
import json
import reprlib
from dataclasses import dataclass
from typing import Any

from botocore.model import OperationModel

_PARTS_OF_AN_UPLOAD = {"s3:UploadPart", "s3:UploadPartCopy", "s3:CompleteMultipartUpload", "s3:AbortMultipartUpload"}
START_OF_AN_UPLOAD = "s3:CreateMultipartUpload"


@dataclass(frozen=True)
class Request:
    operation: OperationModel
    params: dict[str, Any]
    region: str
    profile: str
    tool: str = ""

    @property
    def name(self) -> str:
        """As --allow-aws takes it."""
        return f"{self.operation.service_model.service_name}:{self.operation.name}"

    @property
    def key(self) -> tuple[str, ...]:
        """Equal for two reads that give the same reply."""
        return self.name, self.profile, self.region, json.dumps(self.params, sort_keys=True, default=repr)

    @property
    def description(self) -> str:
        short = reprlib.Repr()
        short.maxstring, short.maxother, short.maxlist, short.maxdict = 200, 60, 10, 10
        shown = {name: "..." if hasattr(value, "read") else short.repr(value) for name, value in self.params.items()}
        return f"{self.name}({', '.join(f'{name}={value}' for name, value in shown.items())}) in {self.region}"

    @property
    def upload_id(self) -> str | None:
        """The multipart upload that this request goes on with."""
        return self.params.get("UploadId") if self.name in _PARTS_OF_AN_UPLOAD else None

    def fingerprint(self, account: str) -> str | None:
        """None for the start of a multipart upload: only its end, which lists the parts' hashes, shows a repeat."""
        if self.name == START_OF_AN_UPLOAD:
            return None
        params = self.params | {"UploadId": ""} if self.name == "s3:CompleteMultipartUpload" else self.params
        text = json.dumps([self.name, account, self.region, params], sort_keys=True, default=_digest)
        return hashlib.sha256(text.encode()).hexdigest()


def _digest(value: Any) -> str:
    if not hasattr(value, "read"):
        return repr(value)
    digest = hashlib.file_digest(value, "sha256").hexdigest()
    value.seek(0)
    return digest
