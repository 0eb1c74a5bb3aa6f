"""woulddeny for AG2: record tool calls, export the deployed policy, and replay with the real middleware."""

from .recorder import Recorder

__all__ = ["Recorder"]
