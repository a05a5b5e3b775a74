#!/bin/sh
# Gives a new volume one partition. A volume that has a partition or a file system is left alone.
set -eu
device=${device_name:?}
case $device in
*[0-9]) partition=${device}p1 ;;
*) partition=${device}1 ;;
esac
if [ -n "$(sudo blkid -p -s TYPE -o value "$device" || true)" ]; then
    partition=$device
elif [ ! -b "$partition" ] && [ -z "$(ctx source node properties use_external_resource)" ]; then
    echo ",,$(ctx source node properties partition_type)" | sudo sfdisk "$device"
fi
ctx source instance runtime_properties filesys "$partition"
