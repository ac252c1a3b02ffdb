import os
import sys

from eksready.github.action import run

sys.exit(run(os.environ))
