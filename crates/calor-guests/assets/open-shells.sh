#!/bin/sh
# Vendor data, which user data does not replace. It offers root's shell on each of calor's serial
# ports. These lead only to the supervisor, and work whatever becomes of the guest's network.
mkdir -p /run/calor /run/sshd
cd /run/calor || exit
[ -e host_key ] && exit
ssh-keygen -q -t ed25519 -N '' -f host_key
echo '@KEY@' >authorized_keys
cat >sshd_config <<'END'
HostKey /run/calor/host_key
AuthorizedKeysFile /run/calor/authorized_keys
PermitRootLogin prohibit-password
PasswordAuthentication no
UsePAM yes
LoginGraceTime 0
END
cat >serve <<'END'
while :; do
    mkdir -p /run/sshd
    /usr/sbin/sshd -i -f /run/calor/sshd_config <>"$1" >&0 || sleep 1
done
END
for port in /dev/virtio-ports/calor.shell.*; do
    systemd-run --quiet --no-block -p DefaultDependencies=no /bin/sh /run/calor/serve "$port"
done
