//! Rules that deny an action or a type, under the names that they have in Heat's `policy.yaml`.
//! A rule for an action only ever takes away from what a caller's [`super::Access`] allows.

mod rule;

use std::collections::{BTreeMap, BTreeSet};

use calor_engine::{ChangeAction, Plan};
use calor_model::did_you_mean;
use serde::Deserialize;

use self::rule::Rule;
use super::{Caller, Service};
use crate::error::{ApiError, Result};

const TYPES: &str = "resource_types:";
/// It decides who reaches other projects.
pub(super) const IS_ADMIN: &str = "context_is_admin";
/// It stands in for each of `STACK_ACTIONS` that has no rule.
const ANY_ACTION: &str = "actions:action";
const STACK_ACTIONS: [&str; 5] =
    ["suspend", "resume", "check", "cancel_update", "cancel_without_rollback"];

/// Those that Heat's own rules are written with.
const STOCK: [(&str, &str); 5] = [
    (IS_ADMIN, "role:admin and (is_admin_project:True or system_scope:all)"),
    ("project_admin", "role:admin"),
    ("deny_stack_user", "not role:heat_stack_user"),
    ("deny_everybody", "!"),
    ("allow_everybody", "@"),
];

/// What Heat keeps for administrators, after `OS::`.
const ADMINISTRATORS_TYPES: [&str; 24] = [
    "Blazar::Host",
    "Cinder::EncryptedVolumeType",
    "Cinder::QoSAssociation",
    "Cinder::QoSSpecs",
    "Cinder::Quota",
    "Cinder::VolumeType",
    "Keystone::*",
    "Manila::ShareType",
    "Neutron::ProviderNet",
    "Neutron::QoSBandwidthLimitRule",
    "Neutron::QoSDscpMarkingRule",
    "Neutron::QoSMinimumBandwidthRule",
    "Neutron::QoSMinimumPacketRateRule",
    "Neutron::QoSPolicy",
    "Neutron::Quota",
    "Neutron::Segment",
    "Nova::Flavor",
    "Nova::HostAggregate",
    "Nova::Quota",
    "Octavia::AvailabilityZone",
    "Octavia::AvailabilityZoneProfile",
    "Octavia::Flavor",
    "Octavia::FlavorProfile",
    "Octavia::Quota",
];

/// Each rule that another names is there, and none leads back to itself.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "BTreeMap<String, String>")]
pub struct Policy(BTreeMap<String, Rule>);

impl Default for Policy {
    fn default() -> Self {
        let stock = STOCK
            .iter()
            .filter_map(|(name, text)| Some(((*name).to_owned(), Rule::parse(text).ok()?)));
        let types = ADMINISTRATORS_TYPES
            .map(|name| (format!("{TYPES}OS::{name}"), Rule::Named("project_admin".to_owned())));
        Self(stock.chain(types).collect())
    }
}

impl TryFrom<BTreeMap<String, String>> for Policy {
    type Error = String;

    fn try_from(given: BTreeMap<String, String>) -> Result<Self, String> {
        let mut policy = Self::default();
        for (name, text) in given {
            let rule = parse(&name, &text).map_err(|problem| format!("`{name}`: {problem}"))?;
            policy.0.insert(name, rule);
        }
        policy.0.keys().try_for_each(|name| policy.follow(&mut vec![name]))?;
        Ok(policy)
    }
}

impl Policy {
    /// Why this one rule cannot be among a policy's, if it cannot.
    pub fn problem_with(name: &str, text: &str) -> Option<String> {
        parse(name, text).err()
    }

    pub(crate) fn allows(&self, caller: &Caller, name: &str) -> bool {
        let fallback = || self.0.get(ANY_ACTION).filter(|_| name.starts_with("actions:"));
        self.0.get(name).or_else(fallback).is_none_or(|rule| self.holds(caller, rule))
    }

    pub(crate) fn require(&self, caller: &Caller, action: &str) -> Result<()> {
        match self.allows(caller, action) {
            true => Ok(()),
            false => Err(denied(action)),
        }
    }

    /// The type's own rule decides, or else every one whose name ends in `*` and covers it.
    pub(crate) fn allows_type(&self, caller: &Caller, type_name: &str) -> bool {
        let name = format!("{TYPES}{type_name}");
        if let Some(own) = self.0.get(&name) {
            return self.holds(caller, own);
        }
        let covers = |key: &str| key.strip_suffix('*').is_some_and(|start| name.starts_with(start));
        self.0.iter().filter(|(key, _)| covers(key)).all(|(_, rule)| self.holds(caller, rule))
    }

    pub(super) fn require_types<'a>(
        &self,
        caller: &Caller,
        names: impl Iterator<Item = &'a str>,
    ) -> Result<()> {
        let mut names = BTreeSet::from_iter(names).into_iter();
        names.find(|name| !self.allows_type(caller, name)).map_or(Ok(()), |name| Err(denied(name)))
    }

    fn holds(&self, caller: &Caller, rule: &Rule) -> bool {
        match rule {
            Rule::Role(name) => caller.roles.iter().any(|role| role.eq_ignore_ascii_case(name)),
            Rule::Named(name) => self.0.get(name).is_some_and(|rule| self.holds(caller, rule)),
            Rule::User(id) => caller.user_id == *id,
            Rule::Project(id) => caller.is_in(id),
            Rule::System => caller.is_system,
            Rule::AdminProject => caller.is_in_admin_project,
            Rule::Not(rule) => !self.holds(caller, rule),
            Rule::All(rules) => rules.iter().all(|rule| self.holds(caller, rule)),
            Rule::Any(rules) => rules.iter().any(|rule| self.holds(caller, rule)),
        }
    }

    /// Checks all that the last rule of `trail` leads to.
    fn follow<'a>(&'a self, trail: &mut Vec<&'a str>) -> Result<(), String> {
        let last = trail.last().copied().unwrap_or_default();
        for name in self.0.get(last).map(Rule::names).unwrap_or_default() {
            if !self.0.contains_key(name) {
                return Err(format!("`{last}`: there is no rule `{name}`"));
            }
            if trail.contains(&name) {
                return Err(format!("`{name}` leads back to itself"));
            }
            trail.push(name);
            self.follow(trail)?;
            trail.pop();
        }
        Ok(())
    }
}

fn denied(name: &str) -> ApiError {
    ApiError::forbidden(format!("the service's policy does not let you use `{name}`"))
}

/// A name with no `:` is only for other rules to use.
fn parse(name: &str, text: &str) -> Result<Rule, String> {
    let of_stacks = STACK_ACTIONS.iter().map(|action| format!("actions:{action}"));
    let actions: Vec<_> = crate::heat::actions()
        .map(str::to_owned)
        .chain(of_stacks)
        .chain([ANY_ACTION.to_owned()])
        .collect();
    if name.trim_end_matches('*').contains(['*', '?', '[']) {
        return Err("a pattern can only end in `*`".to_owned());
    }
    if name.contains(':') && !name.starts_with(TYPES) && !actions.iter().any(|it| it == name) {
        let hint = did_you_mean(name, &actions).map(|hint| format!("; {hint}"));
        return Err(format!("calor has no such action{}", hint.unwrap_or_default()));
    }
    Rule::parse(text)
}

impl Service {
    /// What is there already may stay, and may go.
    pub(crate) fn refuse_denied_types(&self, caller: &Caller, plan: &Plan) -> Result<()> {
        let changed = plan.changes.iter().filter(|change| change.action != ChangeAction::Delete);
        let made = plan.types.iter().map(|name| &**name);
        self.settings.policy.require_types(caller, changed.map(|it| &*it.type_name).chain(made))
    }
}
