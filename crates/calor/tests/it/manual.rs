//! Follows the manual's pages as a reader would, each in a folder of its own.
//!
//! - The lines of an `sh` block are run, and so are indented lines that start calor.
//! - A command that ends in `# exits with N` must; one with `# needs ...` is only parsed.
//! - A `text` block holds parts of the last command's output, with `…` for anything.
//! - A block that follows "`NAME`:" is saved as that file.
//!
//! The clouds `dev` and `prod` are projects of a sandbox, and each question is answered with yes.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::Project;
use crate::clouds::Cloud;
use crate::harness::CALOR;

const FROM_A_CHECKOUT: &str = "cargo run -p calor -- ";

pub(crate) fn checkout() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Gives the number of commands that it ran.
fn follow(page: &str) -> usize {
    let project = readers_folder();
    let cloud = Cloud::start(&project);
    let entry = Regex::new(r#"(?m)^(\s*"?)sandbox("?:)"#).unwrap();
    let clouds = cloud.sandbox.clouds_yaml().replace("sandbox-other:", "prod:");
    project.write("clouds.yaml", &*entry.replace(&clouds, "${1}dev$2"));
    let text = fs::read_to_string(checkout().join(page)).unwrap();
    let block = r"(?m)(?:`(?<file>[\w./-]+)`:\n\n)?^```(?<kind>\w*)\n(?<body>(?s:.*?))^```";
    let indented = format!(r"^ {{4}}(?<line>(?:calor |{FROM_A_CHECKOUT}).*)");
    let mut outputs = Vec::new();
    for found in Regex::new(&format!("{block}|{indented}")).unwrap().captures_iter(&text) {
        let part = |name| found.name(name).map_or("", |part| part.as_str());
        match part("kind") {
            "sh" => outputs.extend(part("body").lines().map(|line| run(&project, line))),
            "text" => expect(outputs.last().unwrap(), part("body")),
            _ if !part("file").is_empty() => drop(project.write(part("file"), part("body"))),
            _ if !part("line").is_empty() => outputs.push(run(&project, part("line"))),
            _ => {}
        }
    }
    outputs.len()
}

fn readers_folder() -> Project {
    let project = Project::new();
    let mut copy = project.program("cp");
    assert!(copy.arg("-r").arg(checkout().join("examples")).arg(".").status().unwrap().success());
    let script = format!(
        "#!/bin/sh\ncase \"$* \" in\n*' -y '*) ;;\nup\\ * | down\\ *) set -- \"$@\" -y ;;\nesac\nexec '{CALOR}' \"$@\"\n"
    );
    project.write("bin/calor", script);
    fs::set_permissions(project.path("bin/calor"), fs::Permissions::from_mode(0o755)).unwrap();
    project
}

fn run(project: &Project, line: &str) -> String {
    let (command, remark) = line.split_once(" # ").unwrap_or((line, ""));
    let help = if remark.starts_with("needs ") { " --help" } else { "" };
    let command = command.replace(FROM_A_CHECKOUT, "calor ") + help;
    let mut shell = project.program("/bin/sh");
    shell.env("PATH", format!("{}:/usr/bin:/bin", project.path("bin").display()));
    let run = project.finished(line, &shell.args(["-c", &command]).output().unwrap());
    let status = remark.strip_prefix("exits with ").map_or(0, |number| number.parse().unwrap());
    assert_eq!(run.code, Some(status), "{run}");
    run.stdout + &run.stderr
}

fn expect(output: &str, shown: &str) {
    for line in shown.lines() {
        let pattern = line.split_whitespace().map(regex::escape).collect::<Vec<_>>().join(r"\s+");
        let pattern = Regex::new(&pattern.replace('…', ".*")).unwrap();
        assert!(pattern.is_match(output), "`{line}` is not in:\n{output}");
    }
}

macro_rules! pages {
    ($($name:ident: $page:literal,)*) => {$(
        #[test]
        fn $name() {
            assert!(follow($page) > 0);
        }
    )*};
}

pages! {
    readme: "README.md",
    install: "docs/install.md",
    first_stack: "docs/first-stack.md",
    pull_requests: "docs/pull-requests.md",
    stack_tests: "docs/stack-tests.md",
    team: "docs/team.md",
    from_heat: "docs/from-heat.md",
    from_cloudify: "docs/from-cloudify.md",
    deploying_software: "docs/deploying-software.md",
}
