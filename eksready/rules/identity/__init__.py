"""Rules about roles, access entries and pod credentials."""
