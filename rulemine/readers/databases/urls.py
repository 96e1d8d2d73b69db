"""Reads the database that a SQLAlchemy URL or Engine names. No message quotes the URL."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa

from rulemine.errors import InputError
from rulemine.readers.databases.tables import read_database
from rulemine.readers.settings import ReadSettings
from rulemine.readers.tables.interpret import Parsed

Address = str | sa.URL | sa.Engine
CONNECT_SECONDS = 10
_SECRET_PARAMETER = re.compile("(?i)pass|pwd|secret|token|odbc_connect")


def url_of(address: Address) -> sa.URL:
    if isinstance(address, sa.URL | sa.Engine):
        return address.url if isinstance(address, sa.Engine) else address
    with suppress(sa.exc.ArgumentError, ValueError):
        url = sa.make_url(address)
        if url.get_backend_name() == "sqlite" or _is_unambiguous(address):
            return url
    raise InputError(
        "Can't read that database URL. In a password, write @ as %40, ? as %3F and & as %26. "
        "The form is postgresql://user:***@host:5432/database."
    )


def _is_unambiguous(typed: str) -> bool:
    """Otherwise part of a password may be taken for the host or the database, which are shown."""
    user = r"[^:/?]*(:(?!.*[?&]\w+=[^@]*@)[^@]*)?@"
    return bool(re.fullmatch(rf"[\w+]+://({user})?[^@=?/]*(/[^@=?]*)?(\?[^@]*)?", typed))


def sqlite_file(address: Address) -> Path | None:
    """A SQLite URL names a file, which is read like any other."""
    url = url_of(address)
    if url.get_backend_name() != "sqlite":
        return None
    path = Path((url.database or ":memory:").removeprefix("file:" if "uri" in url.query else ""))
    return None if isinstance(address, sa.Engine) and not path.is_file() else path


def database_name(address: Address) -> str:
    url = url_of(address)
    return url.database or url.get_backend_name()


def read_url(address: Address, settings: ReadSettings) -> Sequence[Parsed]:
    url, origin = url_of(address), f"the database {database_name(address)}"
    try:
        engine = address if isinstance(address, sa.Engine) else _engine(url)
        return read_database(engine, origin, settings)
    except (sa.exc.SQLAlchemyError, TypeError, ValueError) as error:  # drivers check parameters
        cause = _cause(getattr(error, "orig", None) or error, url)
    # Outside the handler, so that the driver's error, which may hold the password, isn't chained.
    raise InputError(f"Can't read {origin}: {cause}.")


def _engine(url: sa.URL) -> sa.Engine:
    if url.drivername in ("postgresql", "postgres"):
        url = url.set(drivername="postgresql+psycopg")
    if url.drivername.startswith("postgresql+psycopg"):
        defaults = {"connect_timeout": str(CONNECT_SECONDS), "client_encoding": "utf8"}
        url = url.set(query={**defaults, **url.query})
    try:
        return sa.create_engine(url, poolclass=sa.NullPool)
    except sa.exc.NoSuchModuleError:
        problem = (
            f"{url.drivername}:// is no kind of database that SQLAlchemy knows. Install its "
            "dialect; or, if this is the address of a file, download it first."
        )
    except ImportError as error:
        problem = (
            'Reading PostgreSQL needs the extra "postgres": pip install "rulemine[postgres]".'
            if url.drivername == "postgresql+psycopg"
            else f"{url.drivername}:// needs a driver that is not installed ({error})."
        )
    raise InputError(problem)


def _cause(error: BaseException, url: sa.URL) -> str:
    """The driver's message in one line, without the URL's secrets."""
    message = str(error)
    parameters = url.normalized_query
    secrets = [v for name in parameters if _SECRET_PARAMETER.search(name) for v in parameters[name]]
    for secret in filter(None, (url.password, *secrets)):
        message = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", message)
    line = message.strip().partition("\n")[0].removeprefix("connection failed: ")
    return " ".join(line.replace("FATAL:", "").split()).rstrip(".")
