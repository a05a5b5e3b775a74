#!/bin/sh
# Mounts the file system for the login user, now and at each boot.
set -eu
partition=$(ctx source instance runtime_properties filesys)
path=$(ctx source node properties fs_mount_path)
sudo mkdir -p "$path"
mountpoint -q "$path" || sudo mount "$partition" "$path"
sudo chown "$(id -u)" "$path"
entry="$partition $path auto defaults,nofail 0 0"
grep -qxF "$entry" /etc/fstab || echo "$entry" | sudo tee -a /etc/fstab >/dev/null
