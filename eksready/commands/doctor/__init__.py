"""Read-only diagnosis of live clusters."""
