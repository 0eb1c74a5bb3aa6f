"""woulddeny for AG2: record tool calls, follow a rollout, export the deployed policy, and replay with it."""

from .recorder import Recorder
from .rollout import Rollout

__all__ = ["Recorder", "Rollout"]
