"""The use cases: a module or package for each command. They print through reports, and parse no arguments."""
