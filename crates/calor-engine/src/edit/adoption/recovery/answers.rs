//! What only the lost records held, and so only the user can tell.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use async_trait::async_trait;
use calor_model::{Address, Unknown, Value};
use parking_lot::Mutex;

use calor_core::{Failure, FormerOwner};

pub(super) struct Answers<'a> {
    given: &'a BTreeMap<String, Value>,
    /// An output that is not given is unknown, which shows what reads it. Otherwise it is null.
    is_probing: bool,
    notes: Mutex<Notes>,
}

#[derive(Default)]
struct Notes {
    asked: BTreeSet<String>,
    lacking: BTreeSet<String>,
    /// The outputs that are not given, each with whose it is.
    unanswered: HashMap<String, Address>,
}

/// The former owner of one resource.
pub(super) struct Asker<'a> {
    pub answers: &'a Answers<'a>,
    pub address: &'a Address,
}

impl<'a> Answers<'a> {
    pub(super) fn new(given: &'a BTreeMap<String, Value>, is_probing: bool) -> Self {
        Self { given, is_probing, notes: Mutex::default() }
    }

    /// Whether the walk's records can be kept.
    pub(super) fn is_final(&self) -> bool {
        let notes = self.notes.lock();
        notes.lacking.is_empty() && (!self.is_probing || notes.unanswered.is_empty())
    }

    pub(super) fn lacking(&self) -> Vec<String> {
        self.notes.lock().lacking.iter().cloned().collect()
    }

    /// Notes the outputs that a resource with this value reads.
    pub(super) fn require_for(&self, value: &Value) {
        match value.first_unknown() {
            Some(Unknown::From(key)) if value.is_unknown() => {
                let mut notes = self.notes.lock();
                if notes.unanswered.contains_key(key.as_str()) {
                    notes.lacking.insert(key.as_str().to_owned());
                }
            }
            Some(_) => value.children().for_each(|child| self.require_for(child)),
            None => {}
        }
    }

    /// The keys that were given and that nothing has asked for, and those that were asked for.
    pub(super) fn unused(&self) -> (Vec<&String>, BTreeSet<String>) {
        let asked = self.notes.lock().asked.clone();
        (self.given.keys().filter(|key| !asked.contains(*key)).collect(), asked)
    }

    /// The resources whose outputs read as null.
    pub(super) fn unanswered(&self) -> BTreeSet<Address> {
        self.notes.lock().unanswered.values().cloned().collect()
    }

    fn get(&self, key: &str) -> Option<Value> {
        self.notes.lock().asked.insert(key.to_owned());
        self.given.get(key).cloned()
    }
}

#[async_trait]
impl FormerOwner for Asker<'_> {
    async fn attribute(&self, name: &str) -> Result<Value, Failure> {
        let key = format!("{}.{name}", self.address);
        let Some(value) = self.answers.get(&key) else {
            self.answers.notes.lock().lacking.insert(key);
            return Err(Failure::new(format!("its `{name}` is lost")));
        };
        // YAML reads a password of digits as a number.
        Ok(Value::from(calor_model::python::str(&value).into_owned()).into_secret())
    }

    async fn output(&self, name: &str) -> Result<Value, Failure> {
        let key = format!("{}.{name}", self.address);
        if let Some(value) = self.answers.get(&key) {
            return Ok(value);
        }
        let unknown = Unknown::From(key.as_str().into()).into();
        self.answers.notes.lock().unanswered.insert(key, self.address.clone());
        Ok(if self.answers.is_probing { unknown } else { Value::NULL })
    }

    fn is_lost(&self) -> bool {
        true
    }

    async fn metadata(&self) -> Result<Value, Failure> {
        Ok(Value::NULL)
    }

    async fn document(&self, _kind: &str, _id: &str) -> Result<Value, Failure> {
        Ok(Value::NULL)
    }
}
