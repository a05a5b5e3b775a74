//! What `--yes` does not agree to, and what a script is never given.

use crate::Project;

const VOLUME: &str = "{type: OS::Cinder::Volume, properties: {size: 1}}";

fn deployed(resources: &str) -> Project {
    let project = Project::new();
    project.template("disk.yaml", &format!("\nresources:\n  disk: {VOLUME}"));
    edit(&project, resources).succeed("up s --sandbox -y -t t.yaml");
    project
}

fn edit<'a>(project: &'a Project, resources: &str) -> &'a Project {
    project.template("t.yaml", &format!("\nresources: {{{resources}}}"))
}

fn group(count: usize) -> String {
    format!(
        "{{type: OS::Heat::ResourceGroup, properties: {{count: {count}, resource_def: {VOLUME}}}}}"
    )
}

#[track_caller]
fn refused(project: &Project, line: &str, words: &[&str]) {
    let before = project.json("show s");
    let run = project.run(line);
    assert!(run.code == Some(1) && words.iter().all(|it| run.stderr.contains(it)), "{run}");
    assert_eq!(project.json("show s"), before);
}

#[test]
fn each_store_of_data_is_replaced_only_with_consent() {
    let project = deployed(&format!(
        "volume: {VOLUME}, box: {{type: OS::Swift::Container}}, bucket: {{type: AWS::S3::Bucket}},
  secret: {{type: OS::Barbican::Secret}}, token: {{type: OS::Heat::RandomString}},
  share: {{type: OS::Manila::Share, properties: {{size: 1, share_protocol: NFS}}}},
  zone: {{type: OS::Designate::Zone, properties: {{name: example.org., email: a@example.org}}}}"
    ));
    for name in ["volume", "box", "bucket", "secret", "share", "zone"] {
        let line = format!("up s -y --replace {name} --allow-data-loss token --skip-checks");
        refused(&project, &line, &[&format!("replaces `{name}`"), &format!("-loss {name}`")]);
    }
    project.succeed("up s -y --replace token");
    for consent in ["volume", "all"] {
        let before = project.physical_id("s", "volume");
        project.succeed(&format!("up s -y --replace volume --allow-data-loss {consent}"));
        assert_ne!(project.physical_id("s", "volume"), before);
    }
    project.succeed("plan s --replace volume --out saved");
    project.succeed("up s -y --plan saved");
    project.succeed("down s -y");
}

#[test]
fn a_rename_is_offered_the_move_that_keeps_the_data() {
    let nested = "{type: disk.yaml}".to_owned();
    for (old, new, from, to, inner) in [
        (VOLUME.to_owned(), VOLUME.to_owned(), "a", "b", ""),
        (group(2), group(2), "a", "b", ".1"),
        (nested.clone(), nested.clone(), "a", "b", ".disk"),
        (VOLUME.to_owned(), nested, "a", "b.disk", ""),
    ] {
        let project = deployed(&format!("a: {old}"));
        let id = project.physical_id("s", &format!("{from}{inner}"));
        let offer = format!("move s {from} {to}");
        refused(
            edit(&project, &format!("b: {new}")),
            "up s -y -t t.yaml",
            &[&format!("run `calor {offer}`,")],
        );
        project.succeed(&offer);
        project.succeed("up s -y -t t.yaml");
        assert_eq!(project.physical_id("s", &format!("{to}{inner}")), id);
    }
}

#[test]
fn renames_are_paired_by_likeness_and_a_revision_is_guarded_too() {
    let sized = |size| format!("{{type: OS::Cinder::Volume, properties: {{size: {size}}}}}");
    let project = deployed(&format!("a: {}, b: {}", sized(1), sized(2)));
    edit(&project, &format!("c: {}, d: {}", sized(2), sized(1)));
    refused(&project, "up s -y -t t.yaml", &["move s a d", "move s b c"]);
    refused(&project, "up s -y -t t.yaml --allow-data-loss a", &["deletes `b` while"]);
    project.succeed("up s -y -t t.yaml --allow-data-loss a --allow-data-loss b");
    refused(&project, "up s -y --revision 1", &["move s d a"]);
}

#[test]
fn a_rename_is_still_one_when_it_is_applied_in_parts() {
    let project = deployed(&format!("a: {VOLUME}"));
    edit(&project, &format!("b: {VOLUME}"));
    refused(&project, "up s -y -t t.yaml --exclude b", &["move s a b"]);
    project.succeed("up s -y -t t.yaml --target b");
    refused(&project, "up s -y", &["deletes `a` while"]);
}

#[test]
fn what_may_be_replaced_is_refused() {
    let resources = |length| {
        format!(
            "word: {{type: OS::Heat::RandomString, properties: {{length: {length}}}}},
  box: {{type: OS::Swift::Container, properties: {{name: {{get_attr: [word, value]}}}}}}"
        )
    };
    let project = deployed(&resources(8));
    refused(edit(&project, &resources(9)), "up s -y -t t.yaml", &["may replace `box`"]);
}

#[test]
fn taking_out_scaling_in_and_retaining_need_no_consent() {
    let retained = "{type: OS::Cinder::Volume, deletion_policy: Retain, properties: {size: 1}}";
    let project =
        deployed(&format!("a: {VOLUME}, g: {}, h: {}, r: {retained}", group(3), group(1)));
    for (count, other) in [(2, 1), (1, 2)] {
        edit(&project, &format!("g: {}, h: {}, r: {retained}", group(count), group(other)));
        project.succeed("up s -y -t t.yaml");
    }
    project.succeed("up s -y --replace r");
}

#[test]
fn consent_outlives_a_kill_and_grows_no_wider() {
    let project = deployed(&format!("a: {VOLUME}, b: {VOLUME}"));
    let old = project.physical_id("s", "a");
    project.write("hook.yaml", "resource_registry: {resources: {a: {hooks: pre-update}}}");
    drop(project.start("up s -y -e hook.yaml --replace a --allow-data-loss a", "paused"));
    refused(&project, "up s -y --replace b", &["the plan replaces `b`\n"]);
    let resumed = project.start("up s -y", "paused");
    project.succeed("signal s a --hook pre-update");
    assert_eq!(resumed.wait().0, Some(0));
    assert_ne!(project.physical_id("s", "a"), old);
}

#[test]
fn no_destroy_passes_over_a_config_that_is_made_again() {
    let config =
        |text| format!("c: {{type: OS::Heat::SoftwareConfig, properties: {{config: {text}}}}}");
    let project = deployed(&config("one"));
    let old = project.physical_id("s", "c");
    let trap = "t: {type: OS::Heat::TestResource, depends_on: c, properties: {fail: true}}";
    edit(&project, &format!("{}, {trap}", config("two")));
    let run = project.run("up s -y -t t.yaml --no-destroy --enable-rollback");
    assert!(run.stderr.contains("ROLLBACK_COMPLETE"), "{run}");
    assert_eq!(project.physical_id("s", "c"), old);
    edit(&project, &config("two")).succeed("up s -y -t t.yaml --no-destroy");
    assert_ne!(project.physical_id("s", "c"), old);
    for other in ["", "c: {type: OS::Heat::None}"] {
        refused(
            edit(&project, other),
            "up s -y -t t.yaml --no-destroy",
            &["`--no-destroy` refuses"],
        );
    }
}

#[test]
fn a_script_gets_a_secret_or_a_failure_and_never_the_mask() {
    let project = Project::with_template(
        "
resources:
  pw: {type: OS::Heat::RandomString}
outputs:
  whole: {value: {get_attr: [pw, value]}}
  inside: {value: {user: me, password: {get_attr: [pw, value]}}}",
    );
    project.succeed("up s --sandbox -y -t t.yaml");
    for line in ["output s whole", "output s inside", "output s whole -f json"] {
        let run = project.run(line);
        assert!(run.code == Some(1) && run.stdout.is_empty(), "{run}");
        assert!(!project.succeed(&format!("{line} --show-secrets")).stdout.contains("******"));
    }
}
