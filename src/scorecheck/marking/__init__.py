"""The one marker: reading a reply beside its key, for `run` and for a second opinion."""
