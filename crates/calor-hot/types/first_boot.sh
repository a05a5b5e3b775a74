#!/bin/bash
# The first stage of Autostrap: leaves the settings for the next stage, fetches it and runs it.
# Quoted values are data, whatever they look like, and `patiently` calls functions by name.
# shellcheck disable=SC1003,SC1112,SC2016,SC2088,SC2089,SC2090,SC2317,SC2329
set -eu

key=/root/.ssh/id_deploy
attempts=60

write_files() {
    mkdir -p /opt
    printf '%s\n' '@override_yaml@' >/opt/override.yaml
    umask 077
    mkdir -p /root/.ssh
    rm -f "$key"
    printf '%s\n' '@deploy_key@' >"$key"
}

install_git() {
    if command -v git; then
        return
    elif command -v apt-get; then
        apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y git openssh-client
    elif command -v dnf; then
        dnf install -y git
    else
        yum install -y git
    fi
}

# A new machine knows no host keys.
clone_scripts() {
    rm -rf "$scripts_dir"
    GIT_SSH_COMMAND="ssh -i $key -o BatchMode=yes -o StrictHostKeyChecking=no" \
        git clone -- "$scripts_repo" "$scripts_dir"
}

# The network may come up after this script does.
patiently() {
    local attempt
    for ((attempt = 1; attempt < attempts; attempt++)); do
        "$@" && return
        sleep 5
    done
    "$@"
}

(umask 077 && : >>/var/log/script_user_data.log)
exec >>/var/log/script_user_data.log 2>&1
# Before tracing starts, which would copy the key to the log.
(write_files)
set -x

export scripts_dir=/opt/scripts/autostrap
export config_dir=/opt/config/project
export global_config_dir=/opt/config/global
export additional_config='@additional_config@'
export extra_overrides='@extra_overrides@'
export config_repo='@config_repo@'
export config_branch='@config_branch@'
export global_config_repo='@global_config_repo@'
export global_config_branch='@global_config_branch@'
export scripts_repo='@scripts_repo@'
export scripts_branch='@scripts_branch@'
export openstackfacts_repo='@openstackfacts_repo@'
export openstackfacts_branch='@openstackfacts_branch@'
export repodeploy_repo='@repodeploy_repo@'
export repodeploy_branch='@repodeploy_branch@'

patiently install_git
ssh-keygen -y -P '' -f "$key" >"$key.pub" || rm -f "$key.pub"
patiently clone_scripts
if [[ $scripts_branch == -* ]]; then
    echo 'scripts_branch cannot start with a dash'
    exit 1
fi
git -C "$scripts_dir" checkout ${scripts_branch:+"$scripts_branch"} --

status=0
"$scripts_dir/initialize_instance" >/var/log/initialize_instance.log || status=$?
env
exit "$status"
