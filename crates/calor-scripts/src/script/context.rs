//! What `ctx` answers.

use calor_model::{Map, Step, Value, limits, names_a_secret, python};

use super::attempt::Attempt;
use super::events::printable;
use super::{Runner, WRITTEN, is_install, seconds};
use crate::shell::{AttemptError, Shell};

/// The error is for the script's error output.
pub(super) type Answer = Result<Value, String>;

impl Attempt<'_> {
    pub(super) async fn answer(
        &self,
        shell: &Shell,
        folder: &str,
        words: &[&str],
    ) -> Result<String, String> {
        let wants_json =
            words.first().is_some_and(|first| matches!(*first, "-j" | "--json-output"));
        let parse = |word: &&str| match word.strip_prefix('@') {
            Some(json) => {
                python::loads(json).map_err(|_| "what follows `@` is not JSON".to_owned())
            }
            None => Ok(Value::from(*word)),
        };
        let arguments: Vec<Value> =
            words[usize::from(wants_json)..].iter().map(parse).collect::<Result<_, _>>()?;
        let verb = arguments.first().map(command_word).unwrap_or_default();
        let rest = arguments.get(1..).unwrap_or_default();
        let text = |index: usize| {
            rest.get(index).map(|it| printable(&python::str(it))).unwrap_or_default()
        };
        let answer = match (verb.as_str(), rest) {
            ("logger", _) if text(0) == "debug" => Value::NULL,
            ("logger", [_, _, ..]) => {
                self.job.note(&if text(0) == "info" {
                    text(1)
                } else {
                    format!("{}: {}", text(0), text(1))
                });
                Value::NULL
            }
            ("abort_operation", _) => self.end(Err(AttemptError::lasting(text(0))))?,
            ("retry_operation", _) => {
                self.end(Err(AttemptError::Passing(text(0), rest.get(1).and_then(seconds))))?
            }
            ("returns", [value]) => self.end(Ok(value.clone()))?,
            ("fabric", [request]) if Runner::of(self.given) == Runner::FabricTask => {
                self.fabric(request).await.map_err(|attempt_error| match attempt_error {
                    AttemptError::Final(_) => {
                        self.end(Err(attempt_error)).err().unwrap_or_default()
                    }
                    passing => passing.message().to_owned(),
                })?
            }
            (verb, _) if verb.contains("_resource") => {
                self.resource(shell, folder, verb, rest).await?
            }
            _ => self.navigate(&arguments)?,
        };
        Ok(match wants_json {
            true => python::dumps(&answer),
            false if python::truthy(&answer) => python::str(&answer).into_owned(),
            false => String::new(),
        })
    }

    /// All that `ctx` can be asked for.
    pub(super) fn document(&self) -> Value {
        let given = self.given;
        let is_link = given["parties"].get("node").is_none();
        let operation = Value::map([
            ("name", given["operation"].clone()),
            ("retry_number", i64::from(self.number).into()),
            ("max_retries", self.retries.map_or(-1, i64::from).into()),
            ("inputs", given["inputs"].clone()),
        ]);
        let mut document = Map::from_iter([
            ("type".into(), if is_link { "relationship-instance" } else { "node-instance" }.into()),
            ("deployment".into(), Value::map([("id", given["deployment"].clone())])),
            ("blueprint".into(), Value::map([("id", given["blueprint"].clone())])),
            ("workflow_id".into(), given["runs_at"].clone()),
            ("execution_id".into(), self.job.record().uuid.to_string().into()),
            ("operation".into(), operation),
        ]);
        let related = given["relationships"].map_children(|link| {
            let target = describe(
                &link["party"],
                &link["properties"],
                self.runtime_properties(&link["party"], ""),
            );
            let lineage = &link["type_hierarchy"];
            Value::map([
                ("type", lineage.select(&[(-1).into()])),
                ("type_hierarchy", lineage.clone()),
                ("target", target),
            ])
        });
        for (role, party) in given["parties"].entries() {
            let mut described =
                describe(party, &given["properties"][role], self.runtime_properties(party, role));
            if &**role != "target" {
                described = described
                    .with("instance", described["instance"].with("relationships", related.clone()));
            }
            match is_link {
                true => drop(document.insert(role.clone(), described)),
                false => document.extend(described.entries().clone()),
            }
        }
        document.into()
    }

    /// One of these counts for a run. All but `returns` fail the call, so that `set -e` stops.
    fn end(&self, ending: Result<Value, AttemptError>) -> Answer {
        let answer = ending
            .as_ref()
            .map(|_| Value::NULL)
            .map_err(|attempt_error| attempt_error.message().to_owned());
        let mut slot = self.ending.lock();
        if slot.is_some() {
            return Err("the operation has said already how it ends".to_owned());
        }
        *slot = Some(ending);
        answer
    }

    fn navigate(&self, arguments: &[Value]) -> Answer {
        let mut value = self.document();
        let mut role = "node".to_owned();
        for (index, argument) in arguments.iter().enumerate() {
            let word = command_word(argument);
            if index == 0 && matches!(word.as_str(), "source" | "target") {
                role.clone_from(&word);
            }
            value =
                value.get(&word).cloned().ok_or_else(|| format!("there is no `{word}` here"))?;
            match (word.as_str(), &arguments[index + 1..]) {
                ("runtime_properties", [path, new]) => {
                    return self.write(&role, &value, &steps(path), new);
                }
                ("properties", [_, _]) => {
                    return Err("a node's properties cannot be changed".to_owned());
                }
                ("properties" | "runtime_properties" | "inputs", [path]) => {
                    let missing = || format!("there is no `{}` in `{word}`", python::str(path));
                    return value.at(&steps(path)).cloned().ok_or_else(missing);
                }
                _ => {}
            }
        }
        Ok(value)
    }

    fn runtime_properties(&self, party: &Value, role: &str) -> Value {
        let uninstall_writes = party["id"]
            .as_str()
            .and_then(|id| self.script.uninstall_writes.lock().get(id).cloned());
        let own = [uninstall_writes.unwrap_or_default(), self.job.data(WRITTEN)[role].clone()];
        let mut all: Map = party["runtime"]
            .items()
            .iter()
            .chain(&own)
            .flat_map(|layer| layer.entries().clone())
            .collect();
        all.retain(|_, value| !value.is_null());
        all.into()
    }

    fn write(&self, role: &str, all: &Value, path: &[Step], new: &Value) -> Answer {
        let Some(Step::Key(key)) =
            path.first().filter(|_| path.len() + new.depth() < limits::VALUE_DEPTH / 2)
        else {
            return Err("that is not the path of a runtime property".to_owned());
        };
        // A script sees secrets as plain text, so what it writes back is marked again.
        let changed =
            placed(&all[key], &path[1..], new.clone()).ok_or("that list has no such item")?;
        let entry = self.job.mark_echoes(&Value::map([(key.clone(), changed)]));
        let entry = mark_by_name(&entry, "");
        let (changed, written) = (entry[key].clone(), self.job.data(WRITTEN));
        let own = written[role].with(key.clone(), changed.clone()).keyed_like(&entry);
        self.job.set_data(WRITTEN, written.with(role, own));
        if let Some(id) =
            self.given["parties"][role]["id"].as_str().filter(|_| !is_install(self.given))
        {
            let mut uninstall_writes = self.script.uninstall_writes.lock();
            let kept = uninstall_writes.entry(id.to_owned()).or_default();
            *kept = kept.with(key.clone(), changed);
        }
        Ok(Value::NULL)
    }
}

fn describe(party: &Value, properties: &Value, runtime: Value) -> Value {
    let lineage = &party["type_hierarchy"];
    let node = Value::map([
        ("id", party["name"].clone()),
        ("name", party["name"].clone()),
        ("type", lineage.select(&[(-1).into()])),
        ("type_hierarchy", lineage.clone()),
        ("properties", properties.clone()),
    ]);
    let instance = Value::map(["id", "index", "host_ip"].map(|key| (key, party[key].clone())));
    Value::map([("node", node), ("instance", instance.with("runtime_properties", runtime))])
}

fn command_word(argument: &Value) -> String {
    python::str(argument).replace('-', "_")
}

/// `a.b[0].c`, or a list of keys.
fn steps(path: &Value) -> Vec<Step> {
    if let Some(keys) = path.as_list() {
        return keys.iter().map(|key| Step::from(&*python::str(key))).collect();
    }
    let text = python::str(path);
    let step = |piece: &str| match piece.strip_suffix(']').and_then(|index| index.parse().ok()) {
        Some(index) => Step::Index(index),
        None => piece.into(),
    };
    text.split(['.', '[']).map(step).collect()
}

/// `whole` with `new` at `path`. Maps on the way are made; lists are not.
fn placed(whole: &Value, path: &[Step], new: Value) -> Option<Value> {
    Some(match path.split_first() {
        None => new,
        Some((Step::Key(key), rest)) => whole.with(key.clone(), placed(&whole[key], rest, new)?),
        Some((Step::Index(index), rest)) => {
            whole.replacing(&path[..1], placed(whole.items().get(*index)?, rest, new)?)
        }
    })
}

/// Marks private keys, and text that is named like a secret. A list's items go by its name.
fn mark_by_name(value: &Value, name: &str) -> Value {
    let mut keys = value.entries().keys();
    match value.as_str() {
        Some("") => value.clone(),
        Some(text) if names_a_secret(name) || text.contains("PRIVATE KEY-----") => {
            value.clone().into_secret()
        }
        _ => value.map_children(|child| mark_by_name(child, keys.next().map_or(name, |key| key))),
    }
}
