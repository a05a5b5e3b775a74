"""Where fabric 1 also keeps these."""

from fabric.api import cd, hide, prefix, quiet, settings, shell_env, warn_only

__all__ = ["cd", "hide", "prefix", "quiet", "settings", "shell_env", "warn_only"]
