"""The code that a plan was made from, which has what the plan's JSON lacks: locals, operators and ``dynamic`` blocks.

``folders`` finds the files, ``parser`` and ``modules`` read them, and ``matching`` holds them to the plan.
``evaluation`` works out a value as far as it can be known before the apply. ``sites`` and ``edits`` go the other way,
from an argument to the line at which the user can change it. ``source`` puts these together.
"""
