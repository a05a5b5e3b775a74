//! Cloudify blueprints, from the command line to the cloud and to a real `sshd`.

mod changes;
mod commands;
mod openstack;
mod scripts;
mod ssh;
mod traces;

use crate::Project;

const FLAGS: &str = "-y --allow-local-exec --task-retries 0";

/// Logs the instance and the operation, with the input `note`. It fails, or hangs, once, if a file
/// is named so.
const LOG: &str = r#"name=$(ctx operation name); [ "$(ctx type)" = node-instance ] || side=source
name=$(ctx $side node id)$(ctx $side instance index).${name##*.}
[ -z "$side" ] || name=$name.$(ctx target node id)$(ctx target instance index)
if rm "hang-$name" 2>/dev/null; then echo hanging; sleep 600; fi
if rm "fail-$name" 2>/dev/null; then exit 1; fi
printf '%s ' "$name$note" >>log
"#;

/// A project whose `b.yaml` holds these sections. `rel.` and `LIFECYCLE` stand for the long names.
fn project(sections: &str) -> Project {
    let project = Project::new();
    write_blueprint(&project, sections);
    project.write("log.sh", LOG);
    project
}

fn write_blueprint(project: &Project, sections: &str) {
    let plugins =
        ["openstack", "utilities", "fabric"].map(|name| format!("plugin:cloudify-{name}-plugin"));
    let sections = sections
        .replace("rel.", "cloudify.relationships.")
        .replace("LINKING", "cloudify.interfaces.relationship_lifecycle")
        .replace("LIFECYCLE", "cloudify.interfaces.lifecycle");
    let imports = format!("imports: [cloudify/types/types.yaml, {}]", plugins.join(", "));
    project.write(
        "b.yaml",
        format!("tosca_definitions_version: cloudify_dsl_1_4\n{imports}{sections}\n"),
    );
}

/// Runs a command that may run scripts here, and gives what they have added to the file `log`.
#[track_caller]
fn logged(project: &Project, command: &str) -> String {
    project.write("log", "");
    project.succeed(&format!("{command} {FLAGS}"));
    read(project, "log").trim_end().to_owned()
}

fn read(project: &Project, name: &str) -> String {
    std::fs::read_to_string(project.path(name)).unwrap()
}
