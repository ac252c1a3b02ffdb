"""The app. `cdktf deploy` or `cdktn deploy` builds the default stack, or with `--app "python main.py NAME"` another."""

import sys

from stacks.examples import DEFAULT, synthesize

synthesize(sys.argv[1:] or [DEFAULT])
