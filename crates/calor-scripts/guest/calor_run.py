"""Runs a Python script or a fabric task, and tells calor how it ended."""

import contextlib
import importlib
import inspect
import runpy
import sys
from typing import Any

import fabric
from calor_link import RefusedError, call
from cloudify import ctx
from cloudify.exceptions import NonRecoverableError, RecoverableError
from cloudify.state import ctx_parameters


def run_task(path: str) -> None:
    task: Any
    if path:
        task = runpy.run_path(path).get(ctx_parameters.get("task_name", ""))
    else:
        module, _, name = ctx_parameters.get("task_mapping", "").rpartition(".")
        task = getattr(importlib.import_module(module), name, None)
    if not callable(task):
        raise NonRecoverableError("the task's module has no function of that name")
    arguments = dict(ctx_parameters.get("task_properties") or {})
    parameters = list(inspect.signature(task).parameters.values())
    if any(parameter.name == "ctx" for parameter in parameters[1:]):
        arguments.setdefault("ctx", ctx)
    # Fabric 2 passes a connection first, and fabric 1 does not.
    takes_connection = any(
        first.kind is first.POSITIONAL_OR_KEYWORD and first.default is first.empty and first.name not in arguments
        for first in parameters[:1]
    )
    task(*[fabric.Connection()][:takes_connection], **arguments)


def main(mode: str, path: str) -> int:
    try:
        if mode == "task":
            run_task(path)
        else:
            runpy.run_path(path, run_name="__main__")
    except (NonRecoverableError, ImportError, SyntaxError) as error:
        return end("abort-operation", (f"{type(error).__name__}: {error}",))
    except RecoverableError as error:
        return end("retry-operation", (str(error), error.retry_after))
    finally:
        ctx.save()
    return 0


def end(ending: str, data: "tuple[Any, ...]") -> int:
    with contextlib.suppress(RefusedError):
        call(ending, data=data)
    return 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:3]))
