//! Cloudify blueprints, from the command line to the cloud and to a real `sshd`.

mod openstack;
mod scripts;
mod ssh;

use crate::Project;

/// A project whose `b.yaml` holds these sections. `rel.` and `LIFECYCLE` stand for the long names.
fn project(sections: &str) -> Project {
    let project = Project::new();
    write_blueprint(&project, sections);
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

fn read(project: &Project, name: &str) -> String {
    std::fs::read_to_string(project.path(name)).unwrap()
}
