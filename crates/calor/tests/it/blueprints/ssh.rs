use std::net::TcpListener;
use std::os::fd::OwnedFd;

use serde_json::json;

use super::{project, read};
use crate::Project;
use crate::clouds::Cloud;

const BLUEPRINT: &str = "
inputs: {port: {type: integer}, user: {}, word: {default: one}}
dsl_definitions:
  login: &login {host_string: 127.0.0.1, port: {get_input: port}, user: {get_input: user}, key_filename: id}
node_templates:
  key:
    type: cloudify.keys.nodes.RSAKey
    properties: {resource_config: {private_key_path: id, public_key_path: id.pub}}
  host:
    type: cloudify.nodes.Compute
    properties: {ip: 127.0.0.1, agent_config: {user: {get_input: user}, key: id, port: {get_input: port}}}
    relationships: [{type: rel.depends_on, target: key}]
  app:
    type: cloudify.nodes.Root
    interfaces:
      LIFECYCLE:
        create: {implementation: create.sh, inputs: {word: {get_input: word}}}
        configure:
          implementation: fabric.fabric_plugin.tasks.run_task
          inputs: {tasks_file: tasks.py, task_name: old, task_properties: {suffix: '!'}, fabric_env: *login}
        start:
          implementation: fabric.fabric_plugin.tasks.run_task
          inputs: {tasks_file: tasks.py, task_name: new, fabric_env: *login}
        poststart: {implementation: fabric.fabric_plugin.tasks.run_script, inputs: {script_path: guest.py, fabric_env: *login}}
        delete:
          implementation: fabric.fabric_plugin.tasks.run_commands
          inputs: {commands: ['mv ~/word ~/was'], fabric_env: *login}
    relationships: [{type: rel.contained_in, target: host}]
outputs: {all: {value: [{get_attribute: [app, shell]}, {get_attribute: [app, old]}, {get_attribute: [app, new]}, {get_attribute: [app, guest]}]}}";

const TASKS: &str = "import io
from cloudify import ctx
from fabric.api import cd, get, put, run, settings

def old(suffix):
    put(io.BytesIO(suffix.encode()), '~/suffix')
    with cd('~'), settings(warn_only=True):
        assert run('false').failed
        run('cat word suffix >both')
    both = io.StringIO()
    get('~/both', both)
    ctx.instance.runtime_properties['old'] = both.getvalue()

def new(connection):
    ctx.instance.runtime_properties['new'] = connection.run('echo ${SSH_CONNECTION%% *}').stdout
";

/// Serves SSH on loopback, with one `sshd` for each connection and a home folder of its own.
fn start_sshd(project: &Project) -> u16 {
    let guest = project.path("guest");
    project.write("guest/.profile", "").write(
        "sshd_config",
        format!(
            "HostKey {}\nAuthorizedKeysFile {}\nSetEnv HOME={guest} TMPDIR={guest}\n\
             StrictModes no\nUsePAM no\nPermitUserRC no\nPasswordAuthentication no\n",
            project.path("host_key").display(),
            project.path("id.pub").display(),
            guest = guest.display(),
        ),
    );
    make_host_key(project);
    // Only an `sshd` run by root needs this folder, and only root can make it.
    std::fs::create_dir_all("/run/sshd").ok();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let mut sshd = project.program("/usr/sbin/sshd");
    sshd.args(["-i", "-f", "sshd_config", "-E", "sshd.log"]);
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten().map(OwnedFd::from) {
            sshd.stdin(stream.try_clone().unwrap()).stdout(stream).status().unwrap();
            sshd.stdin(std::process::Stdio::null()).stdout(std::process::Stdio::null());
        }
    });
    port
}

fn make_host_key(project: &Project) {
    std::fs::remove_file(project.path("host_key")).ok();
    let made =
        project.program("ssh-keygen").args(["-t", "ed25519", "-N", "", "-f", "host_key"]).output();
    assert!(made.unwrap().status.success());
}

#[test]
fn scripts_and_tasks_run_over_ssh_and_the_host_key_is_remembered() {
    let project = project(BLUEPRINT);
    let _cloud = Cloud::start(&project);
    let port = start_sshd(&project);
    let user =
        String::from_utf8(project.program("id").arg("-un").output().unwrap().stdout).unwrap();
    project.write("tasks.py", TASKS);
    project.write(
        "create.sh",
        "printf %s \"$word\" >~/word; ctx instance runtime_properties shell \"$word\"",
    );
    project.write(
        "guest.py",
        "from cloudify import ctx\nctx.instance.runtime_properties['guest'] = ctx.instance.host_ip",
    );
    let flags = "-y --allow-local-exec --task-retries 0";
    project.succeed(&format!(
        "up s --os-cloud sandbox {flags} -t b.yaml --parameter port={port} --parameter user={user}"
    ));
    assert_eq!(project.json("output s all"), json!(["one", "one!", "127.0.0.1", "127.0.0.1"]));

    // On another machine the key files are not there.
    std::fs::rename(project.path("id"), project.path("elsewhere")).unwrap();
    project.succeed(&format!("run s create {flags} --parameter word=again"));
    assert_eq!(read(&project, "guest/word"), "again");

    let genuine = read(&project, "host_key");
    make_host_key(&project);
    let run = project.run(&format!("up s {flags} --parameter word=two"));
    assert!(run.code == Some(1) && run.stderr.contains("another host key"), "{run}");
    project.write("host_key", genuine);
    std::fs::remove_file(project.path("host_key.pub")).unwrap();
    project.succeed(&format!("down s {flags}"));
    assert_eq!(read(&project, "guest/was"), "again");
}

#[test]
fn nothing_is_run_on_a_server_that_is_gone() {
    // With no user to log in as, a script that was tried would fail before it dials.
    let project = project("
node_templates:
  net: {type: cloudify.nodes.openstack.Network, properties: {use_external_resource: true, resource_config: {name: private}}}
  host:
    type: cloudify.nodes.openstack.Server
    instances: {deploy: 2}
    properties: {image: cirros, flavor: m1.small}
    relationships: [{type: rel.connected_to, target: net}]
  app:
    type: cloudify.nodes.Root
    interfaces: {LIFECYCLE: {stop: log.sh}}
    relationships: [{type: rel.contained_in, target: host}]");
    let _cloud = Cloud::start(&project);
    project.succeed("up s --os-cloud sandbox -y -t b.yaml");
    let run = project.run("run s stop --instance app");
    assert!(run.stderr.contains("there is no key or password"), "{run}");
    // Another stack takes each server over, and deletes it.
    project.template("t.yaml", "\nresources: {it: {type: 'OS::Nova::Server', properties: {flavor: m1.small, image: cirros}}}");
    for address in ["host", "host#2"] {
        let id = project.physical_id("s", address);
        project.succeed(&format!(
            "CALOR_STATE=other up o --os-cloud sandbox -y -t t.yaml --import it={id}"
        ));
        project.succeed("CALOR_STATE=other down o -y");
    }
    assert!(project.run("run s stop").stderr.contains("its server is gone"));
    let run = project.succeed("scale s host 0 -y");
    assert!(run.stderr.contains("its server is gone, so nothing was run"), "{run}");
}
