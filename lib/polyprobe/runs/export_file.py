"""The file in which finished jobs travel from one store to another.

It is a compressed tar. `export.json` lists the jobs, each after those that it needs, and the jobs' files follow as
`<step>/<key>/<name>`. docs/store.md describes the format.
"""

from pathlib import PurePosixPath
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, Field, NonNegativeInt

from polyprobe.formats.left_out import MANIFEST
from polyprobe.runs.job import key_of

FORMAT = 1
INDEX = "export.json"


def _check_file_name(name: str) -> str:
    """Refuse a name that would lead out of a job's folder, or stand for one of the store's own files."""
    parts = name.split("/")
    if name == MANIFEST or "\\" in name or "\0" in name or any(not part or part.startswith(".") for part in parts):
        raise ValueError(f"{name!r} is no name for a job's file")
    return name


FileName = Annotated[str, AfterValidator(_check_file_name)]
Sha256 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]


class Manifest(BaseModel, extra="allow"):
    """A job's manifest, as it will be written into the other store."""

    format: int
    label: str
    step: Annotated[str, Field(pattern=r"^\w[\w -]*$")]
    version: int
    inputs: dict[str, Any]
    versions: dict[str, str]
    files: dict[FileName, NonNegativeInt]  # the size of each file that is in the export
    left_out: dict[FileName, Sha256] = {}  # the checksum of each that is not


class ExportedJob(BaseModel):
    manifest: Manifest
    checksums: dict[FileName, Sha256]  # of `manifest.files`

    @property
    def address(self) -> PurePosixPath:
        """`step/key`. The key is computed from the manifest, so that a job cannot be filed under another's."""
        description = self.manifest.model_dump(include={"step", "version", "inputs"})
        return PurePosixPath(self.manifest.step, key_of(description))


class Index(BaseModel):
    format: int
    jobs: list[ExportedJob]
