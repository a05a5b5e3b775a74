//! Reads a test's file.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use calor_model::{Map, Span};
use calor_project::{FILE_NAME, Project};
use calor_source::{Disk, Node, one_of};
use indexmap::IndexMap;

use super::expectation::Expectation;
use super::{Action, Conditions, Given, Goal, Step, Subject, Test};
use crate::project;
use crate::strict::Strict;

const KEYS: [&str; 12] = [
    "template",
    "stack",
    "target",
    "environments",
    "parameters",
    "secrets",
    "rules",
    "sandbox_options",
    "sandbox_names",
    "guests",
    "images",
    "steps",
];

const PLAN_KEYS: [&str; 4] = ["revision", "environments", "parameters", "secrets"];
const SHELL_KEYS: [&str; 3] = ["server", "command", "within"];

struct Reader<'a> {
    strict: Strict,
    disk: &'a Disk,
    /// The file's, absolute.
    folder: PathBuf,
    conditions: &'a Conditions<'a>,
}

pub(super) fn read(disk: &Disk, path: &str, conditions: &Conditions) -> Result<Test> {
    let folder = Path::new(&disk.locate(path)).parent().map(Path::to_owned).unwrap_or_default();
    let mut reader = Reader { strict: Strict::default(), disk, folder, conditions };
    let test = reader.strict.open(disk, path, &KEYS).and_then(|root| reader.test(&root));
    reader.strict.finish()?;
    test.with_context(|| format!("`{path}` is no test"))
}

impl Reader<'_> {
    fn test(&mut self, root: &Node) -> Option<Test> {
        let (subject, images) = (self.subject(root), self.images(root));
        let listed = root.get("steps").map(Node::items).unwrap_or_default();
        if listed.is_empty() {
            let span = root.get("steps").unwrap_or(root).span();
            let hint = "list them under `steps`, such as `- run: up`".to_owned();
            self.strict.error(span, "the test has no step, so it checks nothing".to_owned(), hint);
        }
        let steps =
            (1..).zip(listed).filter_map(|(number, it)| self.step(number, it, images.is_some()));
        let steps = steps.collect();
        let sandbox_options = self.strict.text_at(root, "sandbox_options");
        if let Some((text, node)) = sandbox_options.zip(root.get("sandbox_options"))
            && let Err(error) = text.parse::<calor_sandbox::Options>()
        {
            self.strict.error(node.span(), error.to_string(), None);
        }
        Some(Test {
            given: self.given(root, true),
            rules: self.paths(root, "rules", true),
            sandbox_options: sandbox_options.map(str::to_owned),
            sandbox_names: self.path_at(root, "sandbox_names"),
            images,
            steps,
            subject: subject?,
        })
    }

    fn subject(&mut self, root: &Node) -> Option<Subject> {
        let (span, message) = match ["template", "stack", "target"].map(|key| root.get(key)) {
            [Some(_), None, None] => return self.path_at(root, "template").map(Subject::Template),
            [None, Some(stack), _] => return self.listed(root, stack.span()),
            [Some(_), None, Some(target)] => (target.span(), "only a `stack` has a `target`"),
            [_, stack, _] => {
                (stack.unwrap_or(root).span(), "a test names either a `template` or a `stack`")
            }
        };
        self.strict.error(span, message.to_owned(), None);
        None
    }

    fn listed(&mut self, root: &Node, span: &Span) -> Option<Subject> {
        let (name, options) = (self.strict.text_at(root, "stack")?, self.conditions.options);
        let target = self.strict.text_at(root, "target").map(str::to_owned).or(options.on.clone());
        let named = options.project_file.as_ref().and_then(|_| project::find(options).ok()?);
        let named = named.map(|path| PathBuf::from(self.disk.locate(&path)));
        let Some(project_file) = named.or_else(|| project::nearest(&self.folder)) else {
            let message = format!("there is no `{FILE_NAME}` in the test's folder or above");
            self.strict.error(span, message, "name a `template` instead".to_owned());
            return None;
        };
        let (project, mistakes) =
            Project::read(self.disk, &project_file.to_string_lossy(), target.as_deref());
        if mistakes.is_empty() && !project.stacks.contains_key(name) {
            let names: Vec<_> = project.stacks.keys().map(String::as_str).collect();
            let message = format!("the project file has no stack `{name}`");
            self.strict.error(span, message, one_of(name, &names));
        }
        mistakes.into_iter().for_each(|mistake| self.strict.add(mistake));
        Some(Subject::Listed { project_file, name: name.to_owned(), target })
    }

    /// Those on the command line win, since a disk's path differs from machine to machine.
    fn images(&mut self, root: &Node) -> Option<IndexMap<String, PathBuf>> {
        let guests = root.get("guests");
        if guests.and_then(|it| self.strict.choice(it, &["simulated", "boot"])) != Some("boot") {
            let message = "`images` is for `guests: boot`".to_owned();
            root.get("images").inspect(|it| self.strict.error(it.span(), message, None));
            return None;
        }
        let mut images = self.conditions.images.clone();
        let listed = root.get("images").map(|it| self.strict.entries(it, "`images`"));
        for entry in listed.unwrap_or_default() {
            if !images.contains_key(&*entry.key) {
                let path = self.strict.text(&entry.value, "an image's path");
                let path = path.map(|path| self.path(path, entry.value.span(), true));
                images.extend(path.map(|path| (entry.key.to_string(), path)));
            }
        }
        if let Some(guests) = guests.filter(|_| images.is_empty()) {
            let hint = "list its disks under `images`, or give `--image NAME=PATH`".to_owned();
            self.strict.error(guests.span(), "no image has a disk to boot".to_owned(), hint);
        }
        Some(images)
    }

    fn step(&mut self, number: usize, node: &Node, boots: bool) -> Option<Step> {
        let verbs = ["plan", "up", "down", "shell"];
        let verb = node.get("run").and_then(|it| self.strict.choice(it, &verbs));
        let own = match verb {
            Some("plan") => PLAN_KEYS.to_vec(),
            Some("up") => [&PLAN_KEYS[..], &["allow_data_loss"]].concat(),
            Some("down") => Vec::new(),
            Some(_) => SHELL_KEYS.to_vec(),
            None => [&PLAN_KEYS[..], &["allow_data_loss"], &SHELL_KEYS].concat(),
        };
        let what = verb.map_or("a step".to_owned(), |verb| format!("a step that runs `{verb}`"));
        let keys = [&["name", "run", "expect"], &own[..]].concat();
        if self.strict.record(node, &what, &keys) && node.get("run").is_none() {
            self.strict.error(node.span(), "the step has no `run`".to_owned(), one_of("", &verbs));
        }
        let verb = verb?;
        let expectation =
            node.get("expect").map(|it| Expectation::read(&mut self.strict, it, verb));
        let name = self.strict.text_at(node, "name").unwrap_or(verb);
        Some(Step {
            name: format!("{number}. {name}"),
            span: node.span().clone(),
            expectation: expectation.unwrap_or_default(),
            action: match verb {
                "plan" => Action::Plan(self.goal(node)),
                "up" => Action::Up(self.goal(node)),
                "down" => Action::Down,
                _ => self.shell(node, boots)?,
            },
        })
    }

    fn goal(&mut self, node: &Node) -> Goal {
        let allowed = self.strict.texts_at(node, "allow_data_loss").into_iter();
        Goal {
            allowed_losses: allowed.map(|(address, _)| address.to_owned()).collect(),
            given: self.given(node, node.get("revision").is_none()),
            revision: self.strict.text_at(node, "revision").map(str::to_owned),
        }
    }

    fn shell(&mut self, node: &Node, boots: bool) -> Option<Action> {
        let missing = ["server", "command"].into_iter().filter(|key| node.get(key).is_none());
        let mut mistakes: Vec<_> = missing.map(|key| format!("the step has no `{key}`")).collect();
        mistakes.extend((!boots).then(|| "a command in a server needs `guests: boot`".to_owned()));
        let seconds = node.get("within").map_or(Some(0.0), |it| it.value().as_f64());
        let patience = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        mistakes
            .extend(patience.is_none().then(|| "`within` takes a number of seconds".to_owned()));
        mistakes.into_iter().for_each(|message| self.strict.error(node.span(), message, None));
        let [server, command] =
            ["server", "command"].map(|key| self.strict.text_at(node, key).map(str::to_owned));
        Some(Action::Shell { server: server?, command: command?, patience: patience? })
    }

    fn given(&mut self, node: &Node, must_exist: bool) -> Given {
        let mut values = |key| -> Map {
            let entries = node.get(key).map(|it| self.strict.entries(it, &format!("`{key}`")));
            entries
                .iter()
                .copied()
                .flatten()
                .map(|it| (it.key.clone(), it.value.value().clone()))
                .collect()
        };
        let (parameters, secrets) = (values("parameters"), values("secrets"));
        Given { parameters, secrets, environments: self.paths(node, "environments", must_exist) }
    }

    fn path_at(&mut self, node: &Node, key: &str) -> Option<PathBuf> {
        let text = self.strict.text_at(node, key)?;
        Some(self.path(text, node.get(key)?.span(), true))
    }

    fn paths(&mut self, node: &Node, key: &str, must_exist: bool) -> Vec<PathBuf> {
        let texts = self.strict.texts_at(node, key).into_iter();
        texts.map(|(text, span)| self.path(text, span, must_exist)).collect()
    }

    /// A file that is missing could pass for the refusal that a step expects.
    fn path(&mut self, text: &str, span: &Span, must_exist: bool) -> PathBuf {
        let path = PathBuf::from(self.disk.locate(&self.folder.join(text).to_string_lossy()));
        if must_exist && !path.exists() {
            let hint = "paths start from the test's folder".to_owned();
            self.strict.error(span, format!("there is no `{text}`"), hint);
        }
        path
    }
}
