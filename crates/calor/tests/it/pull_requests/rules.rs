use crate::Project;

const STACK: &str = "
parameters:
  size: {type: number, default: 1}
  count: {type: number, default: 2}
  word: {type: string, hidden: true, default: opensesame}
resources:
  data: {type: OS::Cinder::Volume, properties: {size: {get_param: size}, description: {get_param: word}}}
  copy: {type: AWS::EC2::Volume, properties: {Size: 1, AvailabilityZone: nova}}
  fleet:
    type: OS::Heat::ResourceGroup
    properties:
      count: {get_param: count}
      resource_def: {type: OS::Heat::Value, properties: {value: {get_resource: data}}}";

const RULES: &str = "rules:
  small-disks:
    type: OS::Cinder::Volume
    require: $.properties.size <= 10
    message: a volume has at most 10 GiB
  keep-data:
    each: change
    type: OS::Cinder::Volume
    require: not $.loses_data
  few:
    each: plan
    require: $.resources.len() <= 5
";

fn project() -> Project {
    let project = Project::with_template(STACK);
    project.write("rules.yaml", RULES);
    project
}

/// The refusal of `line` under one rule, or nothing.
fn refusal(project: &Project, line: &str, rule: &str) -> Option<String> {
    project.write("one.yaml", format!("rules:\n  one:\n    {}", rule.replace("; ", "\n    ")));
    let run = project.run(&format!("{line} --rules one.yaml"));
    let error = run.stderr.lines().find(|line| line.starts_with("error"));
    assert_eq!(run.code, Some(error.is_some().into()), "{run}");
    assert!(!run.stderr.contains("opensesame"), "{run}");
    error.map(str::to_owned)
}

#[test]
fn every_way_to_a_change_is_refused() {
    let project = project();
    project.succeed("up s --sandbox -y -t t.yaml --rules rules.yaml");
    project.succeed("plan s --parameter size=11 --out big");
    project.succeed("plan s --down --out end");
    project.write("none.yaml", "resource_registry: {OS::Cinder::Volume: OS::Heat::None}");
    for (line, words) in [
        (
            "plan s --parameter size=11 --out refused",
            "`small-disks` refuses `data` of stack `s`: a volume",
        ),
        ("up s -y --parameter size=11", "rules.yaml:2:3"),
        ("up s -y --plan big", "`small-disks` refuses `data`"),
        ("up s -y --replace data --allow-data-loss all", "`keep-data` refuses `data`"),
        ("up s -y -t t.yaml -e none.yaml --allow-data-loss all", "`keep-data` refuses `data`"),
        ("up s -y --parameter count=4 --target fleet", "`few` refuses the plan for stack `s`"),
        ("scale s fleet 4 -y", "`few` refuses"),
        ("down s -y", "`keep-data` refuses `copy`, `data`"),
        ("down s -y --plan end", "`keep-data` refuses"),
    ] {
        let run = project.run(&format!("{line} --rules rules.yaml"));
        assert!(run.code == Some(1) && run.stderr.contains(words), "{run}");
    }
    assert!(!project.path("refused").exists());
    assert_eq!(project.changes("plan s --rules rules.yaml"), [""; 0]);
    assert_eq!(project.run("list --rules rules.yaml").code, Some(2));
    let comment = project.run("plan s --parameter size=11 --rules rules.yaml -f markdown").stdout;
    let [refusal, plan] =
        ["rules.yaml:2: rule `small-disks`", "size: 1 → 11"].map(|it| comment.find(it));
    assert!(refusal.is_some() && refusal < plan, "{comment}");
}

#[test]
fn what_cannot_be_told_refuses() {
    let project = project();
    let check = |rule: &str| refusal(&project, "plan s --sandbox -t t.yaml", rule);
    let (value, volume) = ("type: OS::Heat::Value", "type: OS::Cinder::Volume");
    for (rule, words) in [
        (
            format!("{value}; require: $.properties.value != x"),
            "`fleet.0`, `fleet.1` of stack `s`, so it refuses: `value` is not known",
        ),
        (format!("{value}; where: $.properties.get(value) = x; require: $.certain"), "not known"),
        (format!("{volume}; require: $.properties.description != x"), "`description` is secret"),
        (format!("{volume}; require: $.properties.sise != 1"), "no key `sise`"),
        (format!("{volume}; require: $.address"), "neither true nor false"),
    ] {
        assert!(
            check(&rule).is_some_and(|error| error.contains(words)),
            "{rule}: {:?}",
            check(&rule)
        );
    }
    for rule in [
        format!("{value}; require: value in $.unknown or $.properties.value = x"),
        format!("{volume}; require: description in $.secret or $.properties.description = null"),
        format!(
            "{volume}; require: $.before = null and $.action = create and $.deletion_policy = Delete"
        ),
    ] {
        assert_eq!(check(&rule), None, "{rule}");
    }
}

#[test]
fn a_group_of_unknown_size_is_judged_by_a_sample_and_never_counted() {
    let project = Project::with_template(
        "
resources:
  first: {type: OS::Cinder::Volume, properties: {size: 1}}
  fleet:
    type: OS::Heat::ResourceGroup
    properties:
      count: {yaql: {expression: $.data.len(), data: {get_resource: first}}}
      resource_def: {type: OS::Cinder::Volume, properties: {size: 50}}",
    );
    let check = |rule| refusal(&project, "plan s --sandbox -t t.yaml", rule).unwrap();
    assert!(check("each: change; require: $.properties.size < 9").contains("refuses `fleet."));
    assert!(check("each: plan; require: $.resources.len() < 9").contains("size of `fleet`"));
}

#[test]
fn a_change_has_its_old_values() {
    let project = project();
    project.succeed("up s --sandbox -y -t t.yaml --parameter size=4");
    let rule =
        "each: change; type: OS::Cinder::Volume; require: $.properties.size <= 2 * $.before.size";
    assert_eq!(refusal(&project, "plan s --parameter size=8", rule), None);
    assert!(refusal(&project, "plan s --parameter size=9", rule).unwrap().contains("`data`"));
}

#[test]
fn a_rule_that_would_check_nothing_is_a_mistake() {
    let project = project();
    project.write(
        "bad.yaml",
        "\u{feff}rules:\r
  a: {type: OS::Cinder::Volum, require: $.certain}\r
  b: {each: changes, requires: $.certain}\r
  c: {type: AWS::EC2::Volume, require: 1 = 1}\r
  d: {each: plan, require: $.changes.al($.certain)}\r
  e: {require: $.certain ==}\r
  f: {require: $.certain}\r
  f: {require: $.destroys}\r
",
    );
    project.write("empty.yaml", "rules: {}");
    insta::assert_snapshot!(project.transcript(&[
        "up s --sandbox -y -t t.yaml --rules bad.yaml --rules empty.yaml --rules missing.yaml",
        "list",
    ]));
}
