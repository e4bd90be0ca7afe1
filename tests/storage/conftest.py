from tests.storage.support import database_url, new_postgres, pipeline, workspace  # noqa: F401
