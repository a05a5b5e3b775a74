"""Appends a line to the trace: who runs what, and what it sees. The first word is the instance's id."""

import json
import os
from pathlib import Path

from cloudify import ctx
from cloudify.state import ctx_parameters as inputs

operation = ctx.operation.name.split(".")[-1]
if ctx.type == "node-instance":
    owner, own = ctx, ctx.instance.runtime_properties
    related = sorted(f"{it.target.node.id}:{it.target.instance.runtime_properties['last']}" for it in ctx.instance.relationships)
    words = [f"{ctx.node.id}.{operation}", json.dumps(own, sort_keys=True), *related]
    own["last"] = operation
    if operation == "create":
        own["made"] = own.get("made", 0) + 1
        own["scratch"] = None
    elif operation == "start":
        own.pop("scratch", None)
else:
    owner, other = ctx.source, ctx.target.instance.runtime_properties
    words = [f"{ctx.source.node.id}.{operation}.{ctx.target.node.id}", f"last={other['last']}"]
    other["users"] = other.get("users", 0) + {"establish": 1, "unlink": -1}.get(operation, 0)
words += [f"{name}={inputs[name]}" for name in ("seen", "note") if name in inputs]
with Path(os.environ["TRACE"]).open("a") as trace:
    print(owner.instance.id, ctx.workflow_id, *words, file=trace)
