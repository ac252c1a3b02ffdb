import os
import sys

from eksready.commands.github.action import run

sys.exit(run(os.environ))
