"""The read model: a disposable SQLite database of each store, and the queries on it."""
