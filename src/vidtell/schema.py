"""Checked settings and descriptions: the base of every recipe and JSON file."""

import json
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from vidtell.errors import VidtellError
from vidtell.files import atomic_path
from vidtell.limits import TOO_DEEP, check_depth


class Schema(BaseModel):
    """Frozen, and strict about names, so that a misspelt key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_bool_for_number(cls, values: object) -> object:
        """pydantic would read `noise = true` as 1."""
        for name, value in values.items() if isinstance(values, dict) else ():
            field = cls.model_fields.get(name)
            if isinstance(value, bool) and field and field.annotation is not bool:
                raise ValueError(f"{name} cannot be {str(value).lower()}")
        return values

    @classmethod
    def check(cls, values: Any, source: object) -> Self:
        """Validate `values`, or say in one line what is wrong with `source`."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            faults = "; ".join(
                f"{'.'.join(map(str, fault['loc']))}: "
                + ("unknown setting" if fault["type"] == "extra_forbidden" else fault["msg"])
                for fault in error.errors()
            )
            raise VidtellError(f"{source}: {faults}") from error


class Document(Schema):
    """A JSON file that names the version of its format."""

    format: int = 1

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            values = json.loads(path.read_text(encoding="utf-8-sig"))
        except (OSError, ValueError, RecursionError) as error:
            cause = TOO_DEEP if isinstance(error, RecursionError) else f"cannot be read ({error})"
            raise VidtellError(f"{path}: {cause}") from error
        check_depth(values, path)
        known = cls.model_fields["format"].default
        if isinstance(values, dict) and values.get("format") != known:
            raise VidtellError(
                f"{path}: format {values.get('format')}, but this vidtell reads {known}; upgrade it"
            )
        return cls.check(values, path)

    def write(self, path: Path) -> None:
        with atomic_path(path) as temporary:
            temporary.write_text(self.model_dump_json(indent=2) + "\n", encoding="utf-8")
