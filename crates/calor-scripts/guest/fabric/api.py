"""The part of fabric 1 that calor gives to tasks. calor holds the connection."""

from __future__ import annotations

import base64
import contextlib
import os
import posixpath
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

from calor_link import RefusedError, call
from cloudify.state import Entries, ctx_parameters

if TYPE_CHECKING:
    from collections.abc import Iterator


class Environment(Entries):
    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value


class FabricError(Exception):
    """A command failed, or the host could not be reached."""


class Result(str):
    """A command's output, with how it ended."""

    stdout: str
    stderr: str
    return_code: int
    exited: int
    ok: bool
    succeeded: bool
    failed: bool


env = Environment({"cwd": "", "command_prefixes": [], **(ctx_parameters.get("fabric_env") or {})})


def run(command: str, **options: Any) -> Result:
    return _command(command, None, options)


def sudo(command: str, user: str | None = None, **options: Any) -> Result:
    return _command(command, user or "root", options)


def put(local_path: Any, remote_path: str = "", use_sudo: bool = False, **options: Any) -> list[str]:
    if hasattr(local_path, "read"):
        name, content = "upload", local_path.read()
    else:
        source = Path(local_path).expanduser()
        name, content = source.name, source.read_bytes()
        if options.get("mirror_local_mode"):
            options["mode"] = source.stat().st_mode & 0o777
    mode = options.get("mode")
    script = f'path={_path(remote_path or ".")}; [ ! -d "$path" ] || path=$path/{shlex.quote(name)}; cat >"$path"'
    if mode is not None:
        script += f' && chmod {shlex.quote(mode if isinstance(mode, str) else format(mode, "o"))} "$path"'
    data = content.encode() if isinstance(content, str) else content
    return [_transfer(script + ' && printf %s "$path"', use_sudo, data).decode()]


def get(remote_path: str, local_path: Any = None, use_sudo: bool = False, **_options: Any) -> list[str]:
    content = _transfer(f"cat {_path(remote_path)}", use_sudo, b"")
    if hasattr(local_path, "write"):
        try:
            local_path.write(content)
        except TypeError:
            local_path.write(content.decode())
        return []
    target = Path(local_path or ".").expanduser()
    if target.is_dir():
        target /= posixpath.basename(remote_path)
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(content)
    return [os.fspath(target)]


@contextlib.contextmanager
def settings(*contexts: Any, **values: Any) -> Iterator[None]:
    before = dict(env)
    env.update(values)
    try:
        with contextlib.ExitStack() as stack:
            for context in contexts:
                stack.enter_context(context)
            yield
    finally:
        for key in values:
            env.pop(key, None)
        env.update({key: before[key] for key in values if key in before})


def cd(path: str) -> Any:
    return settings(cwd=posixpath.join(env.cwd, path))


def prefix(command: str) -> Any:
    return settings(command_prefixes=[*env.command_prefixes, command])


def shell_env(**variables: Any) -> Any:
    return prefix("export " + " ".join(shlex.quote(f"{key}={value}") for key, value in variables.items()))


def hide(*_groups: str) -> Any:
    return settings(hidden=True)


def quiet() -> Any:
    return settings(hidden=True, warn_only=True)


def warn_only() -> Any:
    return settings(warn_only=True)


def task(function: Any = None, **_options: Any) -> Any:
    return function if function is not None else task


def _command(command: str, user: str | None, options: dict[str, Any]) -> Result:
    is_hidden = bool(env.get("hidden") or options.get("quiet") or options.get("hide"))
    answer = _send(" && ".join([*env.command_prefixes, command]), user=user, is_shown=not is_hidden)
    output = base64.b64decode(answer["stdout"]).decode(errors="replace")
    result = Result(output.strip())
    result.stdout, result.stderr = output.strip(), answer["stderr"]
    result.return_code = result.exited = answer["status"]
    result.ok = result.succeeded = answer["status"] == 0
    result.failed = not result.ok
    if result.failed and not (env.get("warn_only") or any(map(options.get, ("warn_only", "warn", "quiet")))):
        raise FabricError(f"a command ended with status {result.exited}: {result.stderr.strip()}")
    return result


def _transfer(script: str, use_sudo: bool, data: bytes) -> bytes:
    answer = _send(script, user="root" if use_sudo else None, input=base64.b64encode(data).decode())
    if answer["status"] != 0:
        raise FabricError(f"a file could not be copied: {answer['stderr'].strip()}")
    return base64.b64decode(answer["stdout"])


def _send(command: str, **request: Any) -> Any:
    if env.cwd:
        command = f"cd {_path(env.cwd)} && {command}"
    try:
        return call("fabric", data=({"command": command, "fabric_env": env, **request},))
    except RefusedError as error:
        raise FabricError(str(error)) from None


def _path(path: str) -> str:
    """Quote a remote path, but for a leading `~`."""
    home, _, rest = path.partition("/")
    return '"$HOME"/' + shlex.quote(rest) if home == "~" else shlex.quote(path)
