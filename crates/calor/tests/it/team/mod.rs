//! `calor.yaml`: a team's stacks, and what it says of each.

mod directives;
mod file;
mod protection;
mod stacks;

use crate::Project;

const DATA: &str = "
parameters:
  zone: {type: string, default: first}
resources:
  data: {type: OS::Cinder::Volume, properties: {size: 1}}
  net: {type: OS::Neutron::Net, properties: {name: {get_param: zone}}}";

/// A project with one stack, `app`, whose entry has these keys beside its template.
fn listing(project: &Project, keys: &str) {
    project.write("calor.yaml", format!("stacks:\n  app: {{template: t.yaml, {keys}}}\n"));
}

fn deployed(keys: &str) -> Project {
    let project = Project::with_template(DATA);
    listing(&project, keys);
    project.succeed("up app --sandbox -y");
    project
}

#[track_caller]
fn refuses(project: &Project, line: &str, words: &str) {
    let run = project.run(line);
    assert!(run.code == Some(1) && run.stderr.contains(words), "{run}");
}
