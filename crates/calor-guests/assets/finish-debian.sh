#!/bin/sh
# Makes the root folder $1 fit to be booted many times over.
set -eu
chroot "$1" systemctl enable systemd-networkd
# Templates that were written for Red Hat's family put their users in this group.
chroot "$1" groupadd --system --force wheel
rm -f "$1"/etc/ssh/ssh_host_* "$1/var/lib/dbus/machine-id" "$1/etc/hostname" "$1/etc/resolv.conf"
ln -s ../run/systemd/resolve/stub-resolv.conf "$1/etc/resolv.conf"
: >"$1/etc/machine-id"
echo LANG=C.UTF-8 >"$1/etc/default/locale"
cat >"$1/etc/cloud/cloud.cfg.d/90_quick.cfg" <<'END'
# An RSA key takes longer to make than the rest of the boot.
ssh_genkeytypes: [ed25519, ecdsa]
locale: C.UTF-8
manage_etc_hosts: false
apt: {preserve_sources_list: true}
END
printf '127.0.0.1 localhost\n::1 localhost\n' >"$1/etc/hosts"
mkdir -p "$1/etc/facter"
cat >"$1/etc/facter/facter.conf" <<'END'
# For these facts, Puppet would ask for a metadata service that is not there.
facts: { blocklist: ["EC2", "az_metadata", "gce", "cloud"] }
END
