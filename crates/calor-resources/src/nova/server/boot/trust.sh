#!/bin/sh
# Has the guest's tools trust the certificate that calor answers with.
ca=/etc/calor-ca.crt
cat >"$ca.new" <<'PEM'
CERTIFICATE
PEM
if cmp -s "$ca.new" "$ca"; then
    exec rm "$ca.new"
fi
chmod 644 "$ca.new"
for folder in /usr/local/share/ca-certificates /etc/pki/ca-trust/source/anchors /etc/pki/trust/anchors; do
    if [ -d "$folder" ]; then
        cp -p "$ca.new" "$folder/calor.crt"
    fi
done
update-ca-certificates 2>/dev/null || update-ca-trust
# Python's `requests` goes by a list of its own, unless a distribution has patched it.
for bundle in /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt; do
    if [ -f "$bundle" ] && command -v os-collect-config >/dev/null; then
        unit=/etc/systemd/system/os-collect-config.service.d
        mkdir -p "$unit"
        printf '[Service]\nEnvironment=REQUESTS_CA_BUNDLE=%s\n' "$bundle" >"$unit/calor.conf"
        systemctl daemon-reload
        break
    fi
done
mv "$ca.new" "$ca"
