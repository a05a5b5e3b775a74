#!/bin/sh
# Has the root folder $1 start its agent in the guests that take deployments.
set -eu
chmod 755 "$1/usr/bin/calor-agent"
cat >"$1/usr/lib/systemd/system/calor-agent.service" <<'END'
[Unit]
Description=calor's software deployments
After=cloud-final.service
StartLimitIntervalSec=0

[Service]
ExecCondition=grep -qs metadata_url /var/lib/heat-cfntools/cfn-init-data
ExecStart=/usr/bin/calor-agent
Environment=HOME=/root
Restart=always
RestartSec=5
KillMode=process

[Install]
WantedBy=cloud-init.target
END
chroot "$1" systemctl enable calor-agent
