"""The one place where a run is put together: replay or ask, record, deliver."""
