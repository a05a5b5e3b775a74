//! Plans every stack, each with what the plans before it foresee.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use anyhow::Result;
use calor_engine::{Goal, Plan, Request, SavedPlan, Store};

use super::order::{self, Ended, Job};
use super::{Step, project};
use crate::cloud::StackLocation;
use crate::commands::goal::{Asked, GoalOptions};
use crate::guests::GuestOptions;
use crate::project::{Foreseen, require_target};
use crate::refusal::{self, Refusal};
use crate::saved_plan::PlanFile;
use crate::source::Compiler;
use crate::terminal::{self, BOLD};
use crate::workspace::Workspace;

/// The stacks that are to be planned, in the order of the work.
pub(in crate::commands) struct Wanted<'a>(Vec<Job<(StackLocation, Option<Asked<'a>>)>>);

pub(in crate::commands) struct Previewed {
    pub step: Step,
    pub plan: Plan,
}

impl<'a> Wanted<'a> {
    pub(in crate::commands) async fn up(
        workspace: &Workspace<'a>,
        goal: &'a GoalOptions,
    ) -> Result<Self> {
        let mut jobs = Vec::new();
        for (name, entry) in &project(workspace.options)?.stacks {
            let asked = goal.ask(workspace, name).await?;
            let after = entry.needs().map(|need| need.text.clone()).collect();
            jobs.push(Job {
                name: name.clone(),
                after,
                subject: (asked.location.clone(), Some(asked)),
            });
        }
        Ok(Self(jobs))
    }

    /// Those that exist, each after its readers. The records say who those are, as the file may
    /// have changed since.
    pub(in crate::commands) async fn down(workspace: &Workspace<'a>) -> Result<Self> {
        let mut found = Vec::new();
        for (name, entry) in project(workspace.options)?.stacks.iter().rev() {
            if let Some((location, stack)) = workspace.find(name).await? {
                require_target(workspace.options, &location, Some(&stack))?;
                let needs: Vec<_> = match &stack.directives {
                    Some(directives) => directives.reads.iter().map(|it| it.name.clone()).collect(),
                    None => entry.needs().map(|need| need.text.clone()).collect(),
                };
                found.push((location, needs));
            }
        }
        let mut jobs = Vec::new();
        while !found.is_empty() {
            let needed: HashSet<_> = found.iter().flat_map(|(_, needs)| needs.clone()).collect();
            let free: Vec<_> =
                found.extract_if(.., |it| !needed.contains(&it.0.key.name)).collect();
            if free.is_empty() {
                let hint = "`calor up --all` records what they read now".to_owned();
                return Err(
                    Refusal::new("the stacks are recorded as reading each other").hint(hint)
                );
            }
            jobs.extend(free);
        }
        let job = |(location, _): &(StackLocation, _)| {
            let name = location.key.name.clone();
            let readers = jobs.iter().filter(|(_, needs)| needs.contains(&name));
            let after = readers.map(|(reader, _)| reader.key.name.clone()).collect();
            Job { name, after, subject: (location.clone(), None) }
        };
        Ok(Self(jobs.iter().map(job).collect()))
    }

    pub(in crate::commands) fn locations(&self) -> impl Iterator<Item = &StackLocation> {
        self.0.iter().map(|job| &job.subject.0)
    }

    /// Tells why each stack cannot be planned, and then fails. `amend` adds the command's own terms.
    pub(in crate::commands) async fn plan(
        self,
        workspace: &Workspace<'_>,
        guests: &GuestOptions,
        amend: impl Fn(Request) -> Request,
    ) -> Result<Vec<Previewed>> {
        let going_first: Vec<_> = self.locations().map(|it| it.key.clone()).collect();
        let afters: HashMap<_, _> =
            self.0.iter().map(|it| (it.name.clone(), it.after.clone())).collect();
        let (foreseen, changing) = (RefCell::new(HashMap::new()), RefCell::new(HashSet::new()));
        let plan = async |(location, asked): (StackLocation, Option<Asked<'_>>)| {
            let (name, stack) =
                (location.key.name.clone(), workspace.store.stack(&location.key).await?);
            let after = afters[&name].clone();
            let (request, compiler, readings) =
                match asked {
                    Some(mut asked) => {
                        let mut before: HashMap<String, Foreseen> = HashMap::new();
                        before.extend(after.iter().filter_map(|it| {
                            Some((it.clone(), foreseen.borrow().get(it).cloned()?))
                        }));
                        let (request, compiler) =
                            asked.request(workspace, stack.as_ref(), &before).await?;
                        (request, compiler, asked.into_readings())
                    }
                    None => {
                        let request =
                            Request { going_first: going_first.clone(), ..Goal::Nothing.into() };
                        (request, Compiler::default(), Vec::new())
                    }
                };
            let (request, guests) = (amend(request), guests.setup(&location, stack.as_ref())?);
            let (connected, plan) =
                workspace.plan(&location, request.clone(), compiler, &guests).await?;
            foreseen.borrow_mut().insert(name.clone(), Foreseen::after(&plan));
            changing.borrow_mut().extend(plan.has_changes().then_some(name));
            let follows_changes =
                plan.source.is_some() && after.iter().any(|it| changing.borrow().contains(it));
            let location = connected.name(location).await;
            let saved = PlanFile { location, plan: SavedPlan::new(request, &plan) };
            Ok(Previewed { step: Step { saved, after, readings, follows_changes }, plan })
        };
        let (mut previewed, mut failed) = (Vec::new(), Vec::new());
        for (name, ended) in order::run(self.0, plan, |_| true).await {
            match ended {
                Ended::Done(done) => previewed.push(done),
                Ended::Failed(error) => {
                    terminal::say(BOLD, format_args!("Stack `{name}`:"));
                    refusal::report(&error);
                    if workspace.options.wants_markdown() {
                        workspace.options.comment.add_error(&error);
                    }
                    failed.push(name);
                }
                Ended::Blocked(_) => {}
            }
        }
        match &failed[..] {
            [] => Ok(previewed),
            _ => {
                let names = crate::render::some_of(&failed);
                Err(Refusal::new(format!("{names} could not be planned, so no stack was changed"))
                    .into())
            }
        }
    }
}
