"""The CDKTF app. `cdktf deploy` builds the default stack, and `cdktf deploy --app "python main.py NAME"` another."""

import sys

from stacks.examples import DEFAULT, synthesize

synthesize(sys.argv[1:] or [DEFAULT])
