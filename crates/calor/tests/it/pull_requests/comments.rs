use crate::Project;

const STACK: &str = "
parameters:
  zone: {type: string, default: a}
  note: {type: string, default: plain}
  password: {type: string, hidden: true, default: opensesame}
resources:
  a_value: {type: OS::Heat::Value, properties: {value: [{get_param: note}, {get_param: password}]}}
  data: {type: OS::Cinder::Volume, properties: {size: 1, scheduler_hints: {z: {get_param: zone}}}}
outputs:
  note: {value: {get_param: note}}";

/// The lines that are in no code block.
fn prose(comment: &str) -> Vec<&str> {
    let parts = comment.split("\n````").collect::<Vec<_>>();
    assert_eq!(parts.len() % 2, 1, "a block is left open:\n{comment}");
    parts.into_iter().step_by(2).flat_map(str::lines).collect()
}

#[test]
fn losses_come_first_and_secrets_are_masked() {
    let project = Project::with_template(STACK);
    project.succeed("up s --sandbox -y -t t.yaml");
    project.succeed("plan s --parameter zone=b --parameter note=other --out saved");
    insta::assert_snapshot!(project.transcript(&[
        "plan s -f markdown",
        "plan s -f markdown --parameter zone=b --parameter note=other --parameter password=new",
        "plan s -f markdown --parameter nothing=1",
        "drift s -f markdown",
        "plan s -f markdown --show-secrets",
        "up s -f markdown -y",
    ]));
    let saved = project.succeed("plan s --show saved -f markdown").stdout;
    assert!(saved.contains("> **Data is lost with** `data`"), "{saved}");
}

#[test]
fn other_peoples_text_stays_text() {
    let hostile = r#""x`` @all <img src=x> [a](b)\n`````\n/close\r\n# h\u001b""#;
    let volume = "{type: OS::Cinder::Volume, properties: {size: 1}}";
    let value = format!("{{type: OS::Heat::Value, properties: {{value: {hostile}}}}}");
    let project =
        Project::with_template(&format!("\nresources: {{{}: {volume}}}", hostile.replace('/', "")));
    project.succeed("up s --sandbox -y -t t.yaml");
    project.template("t.yaml", &format!("\nresources: {{v: {value}}}"));
    project.template("bad.yaml", &format!("\nresources: {{v: {{type: {hostile}}}}}"));
    let comment = project.succeed("plan s -t t.yaml -f markdown --full").stdout;
    let lost = prose(&comment).into_iter().find(|line| line.contains("@all")).unwrap();
    assert!(
        lost.starts_with("> **Data is lost with** ``` x``") && lost.ends_with(" ```"),
        "{lost}"
    );
    let refusal = project.run("plan s -t bad.yaml -f markdown").stdout;
    for text in [&comment, &refusal] {
        assert!(text.contains("/close") && !text.contains(['\r', '\u{1b}']), "{text}");
        assert!(!prose(text).iter().any(|line| line.contains("/close")), "{text}");
    }
}

#[test]
fn a_long_plan_is_cut_to_fit_and_keeps_its_losses() {
    let project = Project::with_template(
        "\nresources: {z: {type: OS::Cinder::Volume, properties: {size: 1}}}",
    );
    project.succeed("up s --sandbox -y -t t.yaml");
    let name = "é".repeat(60);
    let values = (0..700)
        .map(|it| format!("\n  {name}{it}: {{type: OS::Heat::Value, properties: {{value: 1}}}}"));
    project.template("t.yaml", &format!("\nresources:{}", values.collect::<String>()));
    let comment = project.succeed("plan s -t t.yaml -f markdown").stdout;
    assert!((60_000..65_000).contains(&comment.len()), "{}", comment.len());
    assert!(comment.contains("````diff\n- z  OS::Cinder::Volume  delete  DATA IS LOST\n"));
    assert!(prose(&comment).contains(&"**700 to create, 1 to delete**"));
    assert!(prose(&comment).last().unwrap().starts_with("Left out to fit a comment: "));
}
