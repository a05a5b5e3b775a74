#!/bin/sh
# Installs calor-agent as a service. For the user data of a SOFTWARE_CONFIG server.
set -eu

# By default the agent comes from the calor that serves this server's metadata.
endpoint=$(sed -n 's|.*"metadata_url": *"\([^"]*\)/guest/metadata/.*|\1|p' /var/lib/heat-cfntools/cfn-init-data)
AGENT_URL=${AGENT_URL:-${endpoint:?the metadata is not served by calor, so set AGENT_URL}/guest/calor-agent}

# The service fetches the agent itself, so it goes on trying while calor is away, across reboots too.
cat >/usr/local/sbin/fetch-calor-agent <<SCRIPT
#!/bin/sh -e
[ ! -x /usr/local/bin/calor-agent ] || exit 0
curl --fail --silent --show-error --connect-timeout 10 --output /usr/local/bin/calor-agent.new '$AGENT_URL'
chmod 755 /usr/local/bin/calor-agent.new
mv /usr/local/bin/calor-agent.new /usr/local/bin/calor-agent
SCRIPT
chmod 700 /usr/local/sbin/fetch-calor-agent

cat >/etc/systemd/system/calor-agent.service <<'UNIT'
[Unit]
Description=calor's software deployments
After=network.target
StartLimitIntervalSec=0

[Service]
ExecStart=/bin/sh -c '/usr/local/sbin/fetch-calor-agent && exec /usr/local/bin/calor-agent'
SyslogIdentifier=calor-agent
Environment=HOME=/root
Restart=always
RestartSec=5
# Daemons that a deployment started outlive a restart of the agent.
KillMode=process

[Install]
WantedBy=multi-user.target
UNIT
systemctl enable --now --no-block calor-agent.service
