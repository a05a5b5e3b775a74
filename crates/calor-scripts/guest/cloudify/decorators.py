"""Cloudify's marks for functions, which calor has no use for."""

from typing import Any


def operation(function: Any = None, **_options: Any) -> Any:
    return function if function is not None else operation
