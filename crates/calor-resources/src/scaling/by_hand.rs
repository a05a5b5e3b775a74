//! A size that a user gives a group.

use calor_core::{Failure, Resize, ResourceRecord, Role, StackRecord};
use calor_model::{Address, Name, Value, did_you_mean};

use super::signal::unrest;
use super::{instances, size};
use crate::heat::group::resource_group;

/// A group of any kind that has a size, with those of its members that are to go.
pub struct Scalable<'a> {
    group: &'a ResourceRecord,
    members: Vec<&'a ResourceRecord>,
    leaving: Vec<Name>,
}

impl<'a> Scalable<'a> {
    /// `records` are all the stack's, read under its lease. Each of `leaving` is a member's name,
    /// address or reference.
    pub fn find(
        stack: &StackRecord,
        records: &'a [ResourceRecord],
        address: &Address,
        leaving: &[String],
    ) -> Result<Self, Failure> {
        let present = || records.iter().filter(|record| !record.superseded);
        let groups = || {
            present().filter(|it| {
                let kind = &*it.implementation;
                it.role == Role::Module
                    && (kind == resource_group::NAME || size::Terms::of(kind).is_some())
            })
        };
        let group = groups().find(|group| group.address == *address).ok_or_else(|| {
            let hint = did_you_mean(address.as_str(), groups().map(|it| it.address.as_str()));
            Failure::new(format!("the stack has no group `{address}` that has a size"))
                .with_hint(hint)
        })?;
        if let Some(why) = unrest(stack) {
            return Err(Failure::new(why).with_hint("finish that with `calor up` first".to_owned()));
        }
        let is_member =
            |it: &&ResourceRecord| it.parent == Some(group.id) && instances::is_member(&it.name);
        let members: Vec<_> = present().filter(is_member).collect();
        let named = |name: &String| {
            let by_name =
                members.iter().find(|it| *it.name == **name || it.address.as_str() == name);
            let found =
                by_name.or(members.iter().find(|it| it.reference_value().as_str() == Some(name)));
            found.map(|member| member.name.clone()).ok_or_else(|| {
                let hint = format!("`calor show {}` lists them", stack.key.name);
                Failure::new(format!("`{name}` is no member of `{address}`")).with_hint(hint)
            })
        };
        let mut leaving = leaving.iter().map(named).collect::<Result<Vec<_>, _>>()?;
        leaving.sort();
        leaving.dedup();
        Ok(Self { group, members, leaving })
    }

    pub fn size(&self) -> usize {
        self.members.len()
    }

    pub fn leaving(&self) -> usize {
        self.leaving.len()
    }

    /// It waits for no cooldown.
    pub fn resize(self, size: usize) -> Result<Resize, Failure> {
        let (group, from) = (self.group, self.size());
        let data = match size::Terms::of(&group.implementation) {
            None => resource_group::resized(group, size, &self.leaving),
            Some(terms)
                if terms.is_elastic()
                    && terms.clamp(&group.properties, size as f64) != Some(size) =>
            {
                let [least, most] = [terms.min, terms.max]
                    .map(|name| format!("`{name}` of {}", group.properties[name].masked()));
                let message = format!(
                    "`{}` cannot be scaled to {size}, with its {least} and its {most}",
                    group.address
                );
                return Err(Failure::new(message));
            }
            Some(terms) => {
                terms.ordered(group, size).with(size::LEAVING, Value::list(self.leaving))
            }
        };
        let reason = format!("`{}` is scaled from {from} to {size}", group.address);
        Ok(Resize { group: group.address.clone(), data, amendment: None, reason })
    }
}
