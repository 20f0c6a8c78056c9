"""Kedro's settings: usn's, and any of your own below."""

import usn.settings
from usn.settings import *  # noqa: F403

# Put your own hooks before usn's: HOOKS = (MyHooks(), *usn.settings.HOOKS)
HOOKS = (*usn.settings.HOOKS,)
