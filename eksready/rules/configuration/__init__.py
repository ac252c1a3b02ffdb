"""Rules about an add-on's version and values, and edits made to its objects."""
