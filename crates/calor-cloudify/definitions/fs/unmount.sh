#!/bin/sh
# Undoes mount.sh.
set -eu
partition=$(ctx source instance runtime_properties filesys)
path=$(ctx source node properties fs_mount_path)
if mountpoint -q "$path"; then
    sudo umount "$path"
fi
rest=$(grep -vxF "$partition $path auto defaults,nofail 0 0" /etc/fstab || true)
printf '%s\n' "$rest" | sudo tee /etc/fstab >/dev/null
