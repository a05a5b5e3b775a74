//! The commands that packages and hooks use.

use std::fs;

use crate::Project;

#[test]
fn init_writes_a_sound_template_and_overwrites_nothing() {
    let project = Project::new();
    project.succeed("init new/web.yaml");
    project.succeed("validate --strict new/web.yaml");
    project.write("stack.yaml", "mine");
    assert_eq!(project.run("init").code, Some(1));
    assert_eq!(fs::read_to_string(project.path("stack.yaml")).unwrap(), "mine");
}

#[test]
fn a_hook_can_name_files_that_are_not_templates() {
    let project = Project::with_template("");
    project.write("ci.yaml", "jobs: [{{ oops").write("data/a.json", [0xff, 0]);
    project.write("broken.yaml", "heat_template_version: pike\nresources: [");
    project.succeed("validate --only-templates ci.yaml data/a.json data");
    let report = project.json("validate --only-templates ci.yaml t.yaml");
    assert_eq!(report["templates"], serde_json::json!(["t.yaml"]));
    for line in ["ci.yaml", "--only-templates ci.yaml broken.yaml", "--only-templates gone.yaml"] {
        assert_eq!(project.run(&format!("validate {line}")).code, Some(1), "{line}");
    }
}

#[test]
fn completions_and_man_pages_hold_the_options() {
    let project = Project::new();
    for shell in ["bash", "fish", "zsh"] {
        assert!(project.succeed(&format!("completions {shell}")).stdout.contains("no-destroy"));
    }
    project.succeed("man pages");
    let page = fs::read_to_string(project.path("pages/calor-up.1")).unwrap();
    assert!(page.contains(r"no\-destroy"), "{page}");
}

#[test]
fn a_near_miss_is_told_the_way() {
    let project = Project::with_template("");
    project.write("s.yaml", "console: false\nlimits: {body_bytes: 16 MiB}");
    project.write(
        "clouds.yaml",
        "clouds: {it: {auth: {auth_url: 'http://127.0.0.1:1', username: u, user_domain_id: d, project_id: p}}}",
    );
    for (line, told) in [
        ("create web", "calor up NAME"),
        ("delete web", "calor down NAME"),
        ("stack list", "leave out `stack`"),
        ("up web --dry-run", "`calor plan`"),
        ("import web", "--from-heat STACK"),
        ("forget web", "`--all`"),
        ("types Server", "`OS::Nova::Server`"),
        ("plan web -t t.yaml --os-cloud it", "OS_PASSWORD"),
        ("validate t.yaml -i password=swordfish", "--parameter KEY=VALUE"),
        ("serve --sandbox --config s.yaml", "`limits`, from s.yaml:2"),
        ("CALOR_SERVE_LIMITS_STACKS=5 serve --sandbox", "from `CALOR_SERVE_LIMITS_STACKS`"),
        ("CALOR_SERVE_LISTN=x serve --sandbox", "`listen`"),
    ] {
        let run = project.run(line);
        assert!(run.code != Some(0) && run.stderr.contains(told), "{run}");
        assert!(!run.stderr.contains("swordfish"), "{run}");
    }
}
