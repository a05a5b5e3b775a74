"""Saves each text/x-cfninitdata part as a file, where the guest's agents look for it."""

import os

FOLDERS = ("/var/lib/heat-cfntools", "/var/lib/cloud/data")


# Types are in comments because old images run this with Python 2.
def list_types():
    # type: () -> list[str]
    return ["text/x-cfninitdata"]


def handle_part(_cloud, content_type, filename, payload):
    # type: (object, str, str, str | bytes) -> None
    if content_type not in list_types():
        return
    contents = payload if isinstance(payload, bytes) else payload.encode("utf-8")
    for folder in FOLDERS:
        if not os.path.isdir(folder):
            os.makedirs(folder)
        path = os.path.join(folder, os.path.basename(filename))
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
        with os.fdopen(descriptor, "wb") as saved:
            saved.write(contents)
