#!/bin/sh
# Makes the file system, unless the partition has one.
set -eu
partition=$(ctx instance runtime_properties filesys)
if [ -z "$(ctx node properties use_external_resource)" ] && [ -z "$(sudo blkid -p -s TYPE -o value "$partition" || true)" ]; then
    sudo mkfs -t "$(ctx node properties fs_type)" "$partition"
fi
