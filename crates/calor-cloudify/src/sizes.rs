//! The sizes that nodes and groups are scaled to. They are kept in the stack's source, so a plan, a
//! rollback and an earlier revision all follow them.

use calor_model::{Diagnostic, Name, Span, limits};
use calor_source::{Size, Source};

use crate::blueprint::{Blueprint, Bounds};
use crate::files::Files;
use crate::functions::Lowering;
use crate::instances::{Axis, Instances};
use crate::report::{Report, unknown};

type Found<T> = Result<T, Box<Diagnostic>>;

/// A node or a scaling group, with those of its members that are to go.
pub struct Scalable {
    name: Name,
    bounds: Bounds,
    members: Vec<usize>,
    leaving: Vec<usize>,
}

impl Scalable {
    /// `leaving` are the addresses or ids of instances, each of which stands for the member that it
    /// is a part of. `stack` is the stack's project id and its name.
    pub fn find(source: &Source, stack: [&str; 2], name: &str, leaving: &[String]) -> Found<Self> {
        let nowhere = &Span::default();
        let found = lowered(source, |lowering| {
            let blueprint = lowering.blueprint;
            let known = blueprint.nodes.keys().chain(blueprint.groups.counts.keys());
            let axis = Axis::named(blueprint, name);
            let axis =
                axis.ok_or_else(|| unknown(nowhere, "node or scaling group", name, known))?;
            let instances = Instances::expand(lowering)?;
            let member = |instance| instances.axes(instance).find(|it| it.0 == axis).map(|it| it.2);
            let leaver = |leaver: &String| {
                let own = (0..instances.all.len()).filter(|it| member(*it).is_some());
                let what = format!("instance of `{name}` named");
                let missing = || unknown(nowhere, &what, leaver, own.map(|it| &instances[it].name));
                Ok(instances
                    .named(blueprint, stack, leaver)
                    .and_then(member)
                    .ok_or_else(missing)?)
            };
            let mut leaving = leaving.iter().map(leaver).collect::<Found<Vec<_>>>()?;
            leaving.sort_unstable();
            leaving.dedup();
            Ok(Self { leaving, ..Self::on(lowering, axis) })
        });
        found
            .unwrap_or_else(|| Err(Diagnostic::error(nowhere, "the blueprint is not valid").into()))
    }

    /// How many there are, in each instance of its container.
    pub fn size(&self) -> usize {
        self.members.len()
    }

    pub fn leaving(&self) -> usize {
        self.leaving.len()
    }

    /// Those that were named go, and then the last ones. New ones count on from the last.
    pub fn resize(mut self, source: &mut Source, size: usize) -> Found<()> {
        let Bounds { count, least, most } = self.bounds;
        let limit = match size {
            _ if size < least => Some(format!("its `min_instances` is {least}")),
            _ if size > most => Some(format!("its `max_instances` is {most}")),
            _ if size > limits::RESOURCES => {
                Some(format!("a stack's limit is {}", limits::RESOURCES))
            }
            _ => None,
        };
        if let Some(limit) = limit {
            let message = format!("`{}` cannot be scaled to {size}, as {limit}", self.name);
            return Err(Diagnostic::error(&Span::default(), message).into());
        }
        let next = self.members.last().map_or(0, |last| last + 1);
        self.members.retain(|member| !self.leaving.contains(member));
        let members: Vec<_> = self.members.into_iter().chain(next..).take(size).collect();
        match members.iter().copied().eq(0..count) {
            true => source.sizes.remove(&self.name),
            false => source.sizes.insert(self.name, Size { count, members }),
        };
        Ok(())
    }

    fn on(lowering: &mut Lowering, axis: Axis) -> Self {
        let (name, bounds) = (axis.name(lowering.blueprint), axis.bounds(lowering));
        let members = match lowering.files.source.sizes.get(&name) {
            Some(size) => size.members.clone(),
            None => (0..bounds.count.min(limits::RESOURCES)).collect(),
        };
        Self { name, bounds, members, leaving: Vec::new() }
    }
}

/// Carries the stored sizes over to a new source, within its bounds. A new count overrules a size,
/// and the members that stay keep their numbers.
pub fn keep_sizes(source: &mut Source, stored: &Source) {
    source.sizes.clone_from(&stored.sizes);
    if stored.sizes.is_empty() {
        return;
    }
    let scaled = lowered(source, |lowering| {
        let found = stored.sizes.iter().filter_map(|(name, size)| {
            Some((Scalable::on(lowering, Axis::named(lowering.blueprint, name)?), size.count))
        });
        found.collect::<Vec<_>>()
    });
    source.sizes.clear();
    for (scalable, count) in scaled.into_iter().flatten() {
        let Bounds { count: new, least, most } = scalable.bounds;
        let size = if new == count { scalable.size().max(least).min(most) } else { new };
        // What cannot be, compiling reports.
        scalable.resize(source, size).ok();
    }
}

fn lowered<T>(source: &Source, read: impl FnOnce(&mut Lowering) -> T) -> Option<T> {
    let (files, mut report) = (Files::new(source), Report::default());
    let blueprint = Blueprint::parse(&mut report, &files)?;
    let bound = blueprint.bind(&mut report, &source.parameters, false);
    Some(read(&mut Lowering::new(&blueprint, &files, Some(&bound), &mut report)))
}
