#!/bin/sh
# Installs calor-agent as a service. For the user data of a SOFTWARE_CONFIG server.
set -eu

# By default the agent comes from the calor that serves this server's metadata.
endpoint=$(sed -n 's|.*"metadata_url": *"\([^"]*\)/guest/metadata/.*|\1|p' /var/lib/heat-cfntools/cfn-init-data)
AGENT_URL=${AGENT_URL:-${endpoint:?the metadata is not served by calor, so set AGENT_URL}/guest/calor-agent}

curl --fail --silent --show-error --retry 60 --retry-delay 5 --retry-connrefused \
    --output /usr/local/bin/calor-agent "$AGENT_URL"
chmod 755 /usr/local/bin/calor-agent

cat >/etc/systemd/system/calor-agent.service <<'UNIT'
[Unit]
Description=calor's software deployments
After=network.target

[Service]
ExecStart=/usr/local/bin/calor-agent
Environment=HOME=/root
Restart=always
RestartSec=5
# Daemons that a deployment started outlive a restart of the agent.
KillMode=process

[Install]
WantedBy=multi-user.target
UNIT
systemctl enable --now --no-block calor-agent.service
