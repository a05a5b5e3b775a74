"""The part of Cloudify's library that calor gives to scripts."""

from cloudify.state import ctx

__all__ = ["ctx"]
