"""``make facts``: derives the tables in ``eksready/catalogue/facts/`` from public data. See docs/architecture.md."""
