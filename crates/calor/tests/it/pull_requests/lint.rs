use serde_json::{Value as Json, json};

use crate::Project;

/// A line that is to be warned of ends in its code.
const MARKED: &str = "
parameters:
  db_password: {type: string, default: opensesame}  # visible-password
  root_password: {type: string, hidden: true}
  use_password: {type: boolean, default: true}
  office: {type: string}
resources:
  group:
    type: OS::Neutron::SecurityGroup
    properties:
      rules:
        - {protocol: tcp, port_range_min: 20, port_range_max: 25}  # ssh-open
        - {protocol: tcp, port_range_min: 80, port_range_max: 80}
        - {protocol: udp}
        - {direction: egress}
        - {remote_mode: remote_group_id}
        - {protocol: tcp, remote_ip_prefix: 10.0.0.0/8}
        - {protocol: tcp, remote_ip_prefix: {get_param: office}}
  rule:  # ssh-open
    type: OS::Neutron::SecurityGroupRule
    properties: {security_group: {get_resource: group}, ethertype: IPv6, remote_ip_prefix: '::/0'}
  aws:
    type: AWS::EC2::SecurityGroup
    properties:
      GroupDescription: a
      SecurityGroupIngress:
        - {IpProtocol: tcp, FromPort: '22', ToPort: '22', CidrIp: 0.0.0.0/0}  # ssh-open
  data: {type: OS::Cinder::Volume, properties: {size: 1}}  # unprotected-volume
  root: {type: OS::Cinder::Volume, properties: {size: 1, image: cirros}}
  kept: {type: OS::Cinder::Volume, properties: {size: 1}, deletion_policy: Snapshot}
  outer: {type: disk.yaml, deletion_policy: Retain}
  restarter: {type: OS::Heat::HARestarter}  # retired-type";

fn project() -> Project {
    let project = Project::with_template(MARKED);
    let disk = "\nresources: {disk: {type: OS::Cinder::Volume, properties: {size: 1}}}";
    project.template("disk.yaml", disk);
    project
}

fn found(project: &Project, line: &str) -> Vec<(u64, Json)> {
    let report = project.json(line);
    let all = report["diagnostics"].as_array().unwrap().iter();
    let mut all: Vec<_> =
        all.map(|it| (it["line"].as_u64().unwrap(), it["code"].clone())).collect();
    all.sort_by_key(|(line, _)| *line);
    all
}

#[test]
fn each_lint_finds_its_lines_and_no_others() {
    let project = project();
    let marks = (1..).zip(MARKED.lines());
    let marks = marks.filter_map(|(line, text)| Some((line, text.split_once("  # ")?.1.into())));
    assert_eq!(found(&project, "validate t.yaml"), marks.collect::<Vec<_>>());
    let strict = project.run("validate t.yaml --strict");
    assert!(strict.code == Some(1) && !strict.stderr.contains("opensesame"), "{strict}");
    let plan = project.succeed("plan s --sandbox -t disk.yaml");
    assert!(!plan.stderr.contains("warning"), "{plan}");
}

#[test]
fn a_comment_or_an_option_silences_it() {
    let project = project();
    project.succeed("validate t.yaml --strict --allow ssh-open,retired-type --allow visible-password,unprotected-volume");
    assert_eq!(project.run("validate t.yaml --allow ssh").code, Some(2));
    let inline = MARKED.replace("  # ", "  # calor: allow ");
    let above = MARKED.lines().map(|line| match line.split_once("  # ") {
        Some((line, code)) => format!("# calor: allow {code} -- agreed\r\n# More.\r\n{line}\r\n"),
        None => format!("{line}\r\n"),
    });
    let whole = format!(
        "{MARKED}\n# calor: allow-file ssh-open, retired-type visible-password unprotected-volume"
    );
    for text in [inline, above.collect(), whole] {
        project.template("t.yaml", &text).succeed("validate t.yaml --strict");
    }
    project.template("t.yaml", &MARKED.replace("  group:", "  group:  # calor: allow ssh-open"));
    assert_eq!(found(&project, "validate t.yaml").len(), 5);
    project.template("t.yaml", &MARKED.replace("# retired-type", "# calor: allow retired-typo"));
    let misspelt = project.succeed("validate t.yaml").stderr;
    assert!(misspelt.contains("did you mean `retired-type`?") && misspelt.contains("is retired"));
}

#[test]
fn many_of_a_kind_are_counted_and_not_listed() {
    let passwords = (0..40).map(|it| format!("\n  n{it}_password: {{type: string}}"));
    let project =
        Project::with_template(&format!("\nparameters:{}", passwords.collect::<String>()));
    assert_eq!(found(&project, "validate t.yaml").len(), 3);
    assert!(project.succeed("validate t.yaml").stderr.contains("37 more like this"));
}

#[test]
fn sarif_has_paths_from_the_top_of_the_repository() {
    let project = Project::new();
    project.write(".git/HEAD", "").template(
        "infra/a b.yaml",
        "\nresources:\n  é: {type: OS::Cinder::Volume, properties: {size: 1}}\n  b: {type: 'No{0}[a](1)'}",
    );
    let mut command = project.command("validate . missing.yaml -f sarif");
    let run = project.finished("", &command.current_dir(project.path("infra")).output().unwrap());
    assert_eq!(run.code, Some(1), "{run}");
    let log: Json = serde_json::from_str(&run.stdout).unwrap();
    assert_eq!(log["version"], "2.1.0");
    let [rules, results] = ["/runs/0/tool/driver/rules", "/runs/0/results"]
        .map(|path| log.pointer(path).unwrap().as_array().unwrap());
    let brief = |result: &Json| {
        assert!(rules.iter().any(|rule| rule["id"] == result["ruleId"]));
        let place = &result["locations"][0]["physicalLocation"];
        json!([
            result["ruleId"],
            result["level"],
            place["artifactLocation"]["uri"],
            place["region"]
        ])
    };
    let region =
        |line, start, end| json!({"startLine": line, "startColumn": start, "endColumn": end});
    assert_eq!(
        results.iter().map(brief).collect::<Vec<_>>(),
        [
            json!(["invalid", "error", "infra/a%20b.yaml", region(4, 13, 26)]),
            json!(["unprotected-volume", "warning", "infra/a%20b.yaml", region(3, 3, 4)]),
            json!(["invalid", "error", "infra/missing.yaml", {"startLine": 1}]),
        ]
    );
    assert!(results[0]["message"]["text"].as_str().unwrap().contains(r"No{{0}}\[a\](1)"));
}
