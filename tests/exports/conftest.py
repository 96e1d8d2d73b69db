from tests.readers.databases.conftest import postgres, server, sqlite  # noqa: F401
