"""Models from files. Each format's reader is imported only when it is needed."""

from importlib import import_module
from pathlib import Path

from crl.core.errors import InputError
from tabular.limits import require_within
from tabular.model import Model

FORMATS = {".csv": "delimited", ".tsv": "delimited", ".npz": "archive", ".drn": "drn", ".tra": "prism"}


def read(path: str | Path) -> Model:
    """The model in a .csv, .tsv, .npz, .drn or .tra file."""
    path = Path(path)
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"{path}: a model file must end in {', '.join(FORMATS)}")
    reader = import_module(f"{__name__}.{FORMATS[path.suffix.lower()]}")
    try:
        require_within("bytes", path.stat().st_size)
        return reader.read(path)
    except UnicodeError:
        raise InputError(f"{path}: the text is not UTF-8; save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
