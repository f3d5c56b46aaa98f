"""From the text in a corpus's column `structure` to the structure."""

from __future__ import annotations

import inspect
import json
from functools import lru_cache

from amortize_cli import structures
from amortize_cli.base.errors import AmortizeError, InputError
from amortize_cli.structures.base import Structure

KINDS = {name.lower(): getattr(structures, name) for name in structures.__all__}


@lru_cache(256)
def structure_named(text: str) -> Structure:
    """Read a kind's name, or a JSON object with that as `type` beside the kind's keywords."""
    try:
        arguments = json.loads(text) if text.lstrip().startswith("{") else {"type": text}
    except (ValueError, RecursionError) as error:
        raise InputError(f"is not JSON ({error}); write what str(structure) gives") from None
    name = str(arguments.pop("type", None)).strip().lower()
    if name not in KINDS:
        raise InputError(f"has the type {name!r:.80}; use one of {', '.join(KINDS)}")
    signature = inspect.signature(KINDS[name])
    try:
        signature.bind(**arguments)
    except TypeError as error:
        raise InputError(f"{error}; {name} takes {', '.join(signature.parameters)}") from None
    try:
        return KINDS[name](**arguments)
    except AmortizeError as error:
        raise InputError(str(error)) from None
