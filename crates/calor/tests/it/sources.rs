//! Files, values and URLs on their way to a source.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc;

use insta::assert_snapshot;
use serde_json::json;

use crate::Project;

const TEMPLATE: &str = "
parameters:
  a: {type: string, default: default}
  b: {type: string, default: default}
  c: {type: string, default: default}
outputs:
  all: {value: [{get_param: a}, {get_param: b}, {get_param: c}]}";

#[test]
fn values_come_from_every_option() {
    let project = Project::with_template(TEMPLATE);
    project.write("env.yaml", "parameters: {a: environment, b: environment}");
    project.write("inputs.json", r#"{"b": "inputs", "c": "inputs"}"#).write("text", "a file\n");
    let up = "up web --sandbox -y -t t.yaml -e env.yaml -i inputs.json";
    project.succeed(&format!("{up} --parameter-file c=text"));
    assert_eq!(project.json("output web all"), json!(["environment", "inputs", "a file\n"]));
    project.succeed(&format!("{up} --parameter b=x=1;c=2"));
    assert_eq!(project.json("output web all"), json!(["environment", "x=1;c=2", "inputs"]));
}

#[test]
fn existing_keeps_what_is_not_given_again() {
    let project = Project::with_template(TEMPLATE);
    project
        .write("first.yaml", "parameters: {a: first}")
        .write("next.yaml", "parameters: {b: next}");
    project.succeed(
        "up web --sandbox -y -t t.yaml -e first.yaml --parameter b=typed --parameter c=typed",
    );
    std::fs::remove_file(project.path("first.yaml")).unwrap();
    project.template(
        "short.yaml",
        &TEMPLATE
            .replace("  c: {type: string, default: default}\n", "")
            .replace(", {get_param: c}", ""),
    );
    for (options, wanted) in [
        ("", json!(["first", "typed", "typed"])),
        ("--existing --parameter c=again", json!(["first", "typed", "again"])),
        ("--existing -e next.yaml", json!(["first", "next", "again"])),
        ("--existing -t short.yaml", json!(["first", "next"])),
        ("-t t.yaml", json!(["default", "default", "default"])),
    ] {
        project.succeed(&format!("up web -y {options}"));
        assert_eq!(project.json("output web all"), wanted, "{options}");
    }
}

#[test]
fn validate_takes_folders_and_reports_a_mistake_once() {
    let project = Project::new();
    project.template("all/good.yaml", TEMPLATE).write("all/env.yaml", "parameters: {}");
    project.template("all/top.yaml", "\nresources:\n  inner: {type: lib/bad.yaml}");
    project.template("all/lib/bad.yaml", "\nresources:\n  r: {type: OS::Heat::Valeu}");
    project.write("all/.hidden/bad.yaml", "heat_template_version: 0").write("empty/notes", "");
    assert_snapshot!(project.transcript(&[
        "validate all",
        "validate -t all/lib/bad.yaml -f json",
        "validate all/good.yaml",
        "validate all/god.yaml",
        "validate empty",
    ]));
    assert!(!project.path("home").exists());
}

#[test]
fn a_line_that_may_hold_a_secret_is_not_quoted() {
    let project = Project::with_template(TEMPLATE);
    project.write("inputs.yaml", "a: [swordfish\nb: 1");
    let run = project.run("validate -t t.yaml -i inputs.yaml");
    assert!(run.stderr.contains("inputs.yaml:") && !run.stderr.contains("swordfish"), "{run}");
}

/// Serves a template that names `note.txt`, and that file. Gives its URL and the paths asked for.
fn serve() -> (String, mpsc::Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let (asked, paths) = mpsc::channel();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let path = head[0].split(' ').nth(1).unwrap();
            let template =
                "heat_template_version: rocky\noutputs: {note: {value: {get_file: note.txt}}}";
            let (status, body) = match path {
                "/t.yaml" => (200, template.to_owned()),
                "/note.txt" => (200, "fetched".to_owned()),
                "/huge.yaml" => (200, " ".repeat(calor_source::limits::FILE_BYTES + 1)),
                _ => (404, String::new()),
            };
            asked.send(path.to_owned()).ok();
            write!(stream, "HTTP/1.0 {status} -\r\n\r\n{body}").ok();
        }
    });
    (url, paths)
}

#[test]
fn validate_fetches_only_the_urls_that_were_typed() {
    let (project, (url, paths)) = (Project::new(), serve());
    for (command, wanted) in [
        ("validate", &["/t.yaml"][..]),
        ("validate --fetch", &["/t.yaml", "/note.txt"]),
        ("up web --sandbox -y", &["/t.yaml", "/note.txt"]),
    ] {
        project.succeed(&format!("{command} -t {url}/t.yaml"));
        assert_eq!(paths.try_iter().collect::<Vec<_>>(), wanted, "{command}");
    }
    assert_eq!(project.json("output web note"), "fetched");
    let lines = ["absent", "huge"].map(|name| format!("plan web -t {url}/{name}.yaml"));
    assert_snapshot!(project.transcript(&[&lines[0], &lines[1]]));
}
