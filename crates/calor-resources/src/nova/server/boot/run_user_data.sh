#!/bin/sh
# Runs the template's user data as a program, and keeps its output.
folder=/var/lib/heat-cfntools
log=/var/log/heat-provision.log

(umask 077 && : >>"$log")
chmod 700 "$folder/cfn-userdata"
"$folder/cfn-userdata" >>"$log" 2>&1
status=$?
echo "user data ended with status $status" >>"$log"
if [ "$status" -eq 0 ]; then
    date >"$folder/provision-finished"
fi
exit "$status"
