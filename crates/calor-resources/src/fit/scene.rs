//! The steps of an operation as the checks read them, and what the checks have found.

use std::collections::HashMap;

use calor_core::{Objection, Prospect, Shape};
use calor_model::{Problem, Step as PathStep, Unknown, Value};
use calor_openstack::Session;
use indexmap::IndexMap;
use parking_lot::Mutex;

use super::survey::{Answer, Survey};
use super::{PORT, ROUTER, SERVER};
use crate::cloud::Text;
use crate::nova::without_claimed_interfaces;

/// Begins the id that stands in for that of something yet to be made.
const FUTURE: &str = "\0";

pub(super) type Path = Vec<PathStep>;

pub(super) struct Scene<'a> {
    pub(super) steps: Vec<Step<'a>>,
    /// The deletions that follow all the steps.
    pub(super) endings: Vec<Step<'a>>,
    pub(super) survey: Survey,
    /// What to do about Nova's quota `ram`, where that stands for a machine's memory.
    pub(super) memory_hint: Option<&'a str>,
    /// The steps that make or change each id, and each type.
    by_id: HashMap<String, usize>,
    by_type: HashMap<&'a str, Vec<usize>>,
    objections: Mutex<Vec<Objection>>,
    skipped: Mutex<IndexMap<String, String>>,
}

pub(super) struct Step<'a> {
    pub(super) prospect: &'a Prospect,
    pub(super) type_name: &'a str,
    pub(super) id: String,
    /// The properties, or null where there is no resource.
    pub(super) before: Value,
    pub(super) after: Value,
}

impl<'a> Scene<'a> {
    pub(super) fn new(
        session: &Session,
        prospects: &'a [Prospect],
        memory_hint: Option<&'a str>,
    ) -> Self {
        let (endings, steps): (Vec<_>, Vec<_>) =
            prospects.iter().map(Step::new).partition(|step| step.prospect.goes_last);
        let (mut by_id, mut by_type) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
        for (number, step) in steps.iter().enumerate() {
            by_type.entry(step.type_name).or_default().push(number);
            by_id.extend(step.is_wanted().then(|| (step.id.clone(), number)));
        }
        let (objections, skipped) = (Mutex::default(), Mutex::default());
        Self {
            steps,
            endings,
            survey: Survey::new(session),
            memory_hint,
            by_id,
            by_type,
            objections,
            skipped,
        }
    }

    /// The steps that surely make or change something.
    pub(super) fn certain(&self) -> impl Iterator<Item = &Step<'a>> {
        self.steps.iter().filter(|step| step.is_certain())
    }

    pub(super) fn of_type(&self, type_name: &str) -> impl Iterator<Item = &Step<'a>> {
        self.by_type.get(type_name).into_iter().flatten().map(|number| &self.steps[*number])
    }

    /// The step that makes or changes what has this id.
    pub(super) fn step_of(&self, id: &str) -> Option<&Step<'a>> {
        self.by_id.get(id).map(|number| &self.steps[*number])
    }

    /// For a message: the address of what is yet to be made, or else the id.
    pub(super) fn label(&self, id: &str) -> String {
        format!("`{}`", id.trim_start_matches(FUTURE))
    }

    pub(super) fn object(&self, step: &Step<'_>, problem: Problem) {
        let address = Some(step.prospect.address.clone());
        self.objections.lock().push(Objection { address, problem });
    }

    pub(super) fn refuse(&self, step: &Step<'_>, path: Path, message: String) {
        self.object(step, Problem::error(path, message));
    }

    /// The answer, or else a note that `subject` could not be checked.
    pub(super) fn heard<T>(&self, subject: &str, answer: Answer<T>) -> Option<T> {
        answer.map_err(|why| _ = self.skipped.lock().entry(subject.to_owned()).or_insert(why)).ok()
    }

    pub(super) fn objections(&self) -> Vec<Objection> {
        let notes = std::mem::take(&mut *self.skipped.lock()).into_iter().map(|(subject, why)| {
            let message = format!("{subject} could not be checked: {why}");
            Objection { address: None, problem: Problem::warning(Path::new(), message) }
        });
        std::mem::take(&mut *self.objections.lock()).into_iter().chain(notes).collect()
    }
}

impl<'a> Step<'a> {
    fn new(prospect: &'a Prospect) -> Self {
        let type_name = prospect.type_name.as_str();
        let read = |shape: &Option<Shape>| match shape {
            Some(Shape { properties, is_released: true }) => released(type_name, properties),
            Some(Shape { properties, .. }) => with_future_ids(properties),
            None => Value::NULL,
        };
        let id = with_future_ids(&prospect.reference).str().to_owned();
        Self {
            prospect,
            type_name,
            id,
            before: read(&prospect.before),
            after: read(&prospect.after),
        }
    }

    /// The resource is made or brought in line, and is not on its way out.
    pub(super) fn is_wanted(&self) -> bool {
        self.prospect.after.as_ref().is_some_and(|shape| !shape.is_released)
    }

    pub(super) fn is_certain(&self) -> bool {
        self.prospect.is_certain && self.is_wanted()
    }

    pub(super) fn is_new(&self) -> bool {
        self.prospect.before.is_none()
    }

    pub(super) fn is_deletion(&self) -> bool {
        self.prospect.after.is_none()
    }

    /// Whether what this step frees may be free by the time of the other.
    pub(super) fn may_precede(&self, other: &Self) -> bool {
        !self.prospect.follows(other.prospect)
    }

    /// The text that a property is given by this step, unless it had that.
    pub(super) fn new_text(&self, property: &str) -> Option<&str> {
        self.after[property].text().filter(|text| self.before[property].str() != *text)
    }
}

pub(super) fn is_future(id: &str) -> bool {
    id.starts_with(FUTURE)
}

pub(super) fn path(keys: &[&str]) -> Path {
    keys.iter().copied().map(PathStep::from).collect()
}

/// To a key of one item of a list.
pub(super) fn item_path(list: &str, index: usize, key: &str) -> Path {
    vec![list.into(), index.into(), key.into()]
}

/// A field as Neutron is sent it, which `value_specs` have the last word on.
pub(super) fn sent<'a>(properties: &'a Value, field: &str) -> (&'a Value, Path) {
    match properties["value_specs"].get(field) {
        Some(value) => (value, path(&["value_specs", field])),
        None => (&properties[field], path(&[field])),
    }
}

fn with_future_ids(value: &Value) -> Value {
    match value.first_unknown() {
        Some(Unknown::IdOf(address)) if value.is_unknown() => format!("{FUTURE}{address}").into(),
        Some(_) => value.map_children(with_future_ids),
        None => value.clone(),
    }
}

fn released(type_name: &str, properties: &Value) -> Value {
    match type_name {
        SERVER => without_claimed_interfaces(properties),
        PORT => properties.without("fixed_ips").with("no_fixed_ips", true),
        ROUTER => properties.without("external_gateway_info"),
        _ => properties.clone(),
    }
}
