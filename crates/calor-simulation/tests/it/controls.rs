//! What users can ask of an operation: hooks, restrictions, policies, time limits and cancellation.

use std::time::Duration;

use calor_engine::{Control, Message, Request, Store};
use calor_model::Hook;
use calor_simulation::Harness;
use insta::assert_snapshot;
use tokio::time::sleep;

use crate::{SERVER, count, held, scenario, stack, stack_with, told};

const DISK: &str = "\n  disk: {type: OS::Cinder::Volume, properties: {size: 1}}";
const SLOW: &str = "\n  slow: {type: OS::Heat::TestResource, properties: {wait_secs: 600}}";

fn with_setting(body: &str, setting: &str) -> Request {
    stack_with(
        body,
        &[(
            "environment.yaml",
            &format!("resource_registry: {{resources: {{disk: {{{setting}}}}}}}"),
        )],
    )
}

#[test]
fn each_hook_holds_its_resource_until_it_is_cleared() {
    scenario(async |harness| {
        let hooks = "hooks: [pre-create, pre-update, pre-delete]";
        let steps = [
            (DISK.to_owned(), Hook::PreCreate, 0),
            (DISK.replace('1', "2"), Hook::PreUpdate, 1),
            (" {}".into(), Hook::PreDelete, 2),
        ];
        for (body, hook, size_meanwhile) in steps {
            let clear = async {
                sleep(Duration::from_secs(60)).await;
                let size = held(harness, &harness.id("disk").await.unwrap_or_default())["size"]
                    .as_u64()
                    .unwrap_or(0);
                harness
                    .store
                    .send(&harness.key, Message::ClearHook { address: "disk".into(), hook })
                    .await
                    .unwrap();
                size
            };
            let (outcome, size) = tokio::join!(harness.up(with_setting(&body, hooks)), clear);
            assert_eq!(size, size_meanwhile);
            outcome?;
        }
        Ok(())
    });
}

#[test]
fn a_restricted_action_is_refused_by_the_plan() {
    scenario(async |harness| {
        harness.up(stack(DISK)).await?;
        let grown = with_setting(&DISK.replace('1', "2"), "restricted_actions: update");
        let replaced = Request {
            replace: vec!["disk".into()],
            ..with_setting(DISK, "restricted_actions: [replace]")
        };
        assert_snapshot!(format!("{}\n{}", harness.plan(grown).await.err().unwrap(), harness.plan(replaced).await.err().unwrap()), @"
        <template>:3: `restricted_actions` forbids the update of `disk` (undo the change, or lift the restriction in the environment)
        <template>:3: `restricted_actions` forbids the replacement of `disk` (undo the change, or lift the restriction in the environment)
        ");
        Ok(())
    });
}

#[test]
fn an_immutable_parameter_keeps_its_value() {
    scenario(async |harness| {
        let body = " {}\nparameters: {zone: {type: string, immutable: true, default: north}}";
        harness.up(stack(body)).await?;
        assert_snapshot!(harness.plan(stack(&body.replace("north", "south"))).await.err().unwrap(), @r#"<template>:3: parameter `zone` is immutable, and cannot change from "north" (give it the value that it had, or make a new stack)"#);
        Ok(())
    });
}

#[test]
fn a_timeout_names_what_was_unfinished_and_the_next_operation_goes_on() {
    scenario(async |harness| {
        let body = format!("{DISK}{SLOW}");
        let outcome = harness
            .attempt(
                stack(&body),
                &Control { timeout: Duration::from_secs(60), ..Control::default() },
            )
            .await?;
        assert!(
            outcome.stack.reason.starts_with("could not create `slow`: timed out"),
            "{}",
            outcome.stack.reason
        );
        let disk = harness.id("disk").await?;
        assert_eq!(
            harness.up(Request::default()).await?.stack.status.to_string(),
            "CREATE_COMPLETE"
        );
        assert_eq!(harness.id("disk").await?, disk);
        harness.up(stack(&body.replace("600", "0"))).await.map(drop)
    });
}

#[test]
fn a_cancelled_update_can_roll_back() {
    scenario(async |harness| {
        harness.up(stack(DISK)).await?;
        let cancel = async {
            sleep(Duration::from_secs(60)).await;
            assert_eq!(count(harness, "servers"), 1);
            harness.store.send(&harness.key, Message::Cancel { rollback: true }).await
        };
        let control = Control::default();
        let (outcome, sent) = tokio::join!(
            harness.attempt(stack(&format!("{DISK}{SERVER}{SLOW}")), &control),
            cancel
        );
        sent?;
        let stack = outcome?.stack;
        assert_eq!(
            (stack.status.to_string().as_str(), stack.revision, count(harness, "servers")),
            ("ROLLBACK_COMPLETE", 1, 0)
        );
        Ok(())
    });
}

#[test]
fn a_retained_resource_stays_and_can_be_used_and_imported_by_another_stack() {
    scenario(async |harness| {
        let first = Harness::on(harness.sandbox.clone(), &harness.key.name, 1);
        first.up(stack(&DISK.replace("properties", "deletion_policy: Retain, properties"))).await?;
        let id = first.id("disk").await?;
        first.down().await?;
        assert_eq!(held(harness, &id)["status"], "available");

        let reader = format!(
            "\n  disk: {{type: OS::Cinder::Volume, external_id: {id}}}\noutputs: {{size: {{value: {{get_attr: [disk, size]}}}}}}"
        );
        assert_eq!(harness.up(stack(&reader)).await?.stack.outputs[0].value.to_string(), "\"1\"");
        harness.down().await?;
        assert_eq!(held(harness, &id)["status"], "available");

        let import = Request {
            imports: [("disk".into(), id.clone())].into(),
            ..stack(&DISK.replace('1', "2"))
        };
        assert_snapshot!(told(&harness.plan(import.clone()).await?).replace(&id, "ID"), @"create disk: the existing resource `ID` is used");
        harness.up(import).await?;
        assert_eq!((count(harness, "volumes"), held(harness, &id)["size"].clone()), (1, 2.into()));
        Ok(())
    });
}

#[test]
fn an_external_id_does_not_displace_a_resource_of_the_stacks_own() {
    scenario(async |harness| {
        harness.up(stack(DISK)).await?;
        let external = stack("\n  disk: {type: OS::Cinder::Volume, external_id: another}");
        let error = harness.plan(external).await.err().unwrap().to_string();
        assert!(error.contains("`disk` exists already"), "{error}");
        Ok(())
    });
}
