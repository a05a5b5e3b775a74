//! What `ctx` answers.

use calor_model::{Name, Step, Value, limits, python};

use super::attempt::Attempt;
use super::events::printable;
use super::{Runner, runtime, seconds};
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
            ("send_event", [_]) => {
                self.job.note(&text(0));
                Value::NULL
            }
            ("operation", _) if text(0) == "retry" => {
                self.end(Err(AttemptError::Passing(text(1), rest.get(2).and_then(seconds)))).ok();
                Value::NULL
            }
            ("download_directory", _) => self.directory(shell, folder, rest).await?,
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
            let (word, rest) = (command_word(argument), &arguments[index + 1..]);
            if index == 0 && matches!(word.as_str(), "source" | "target") {
                role.clone_from(&word);
            }
            // Each write is kept at once, and each read is of the present.
            if matches!(word.as_str(), "update" | "refresh")
                && value.get("runtime_properties").is_some()
            {
                return Ok(Value::NULL);
            }
            let found = value.get(&word).or(value.get(&format!("{word}()")));
            value = found.cloned().ok_or_else(|| format!("there is no `{word}` here"))?;
            match word.as_str() {
                _ if rest.is_empty() => {}
                "runtime_properties" => return self.change(&role, &value, rest),
                "properties" | "inputs" => return look_into(&word, &value, rest),
                _ => {}
            }
        }
        Ok(value)
    }

    /// The words that follow `runtime-properties`: a path and a value, or a method of Python's maps.
    fn change(&self, role: &str, all: &Value, words: &[Value]) -> Answer {
        let write = |key: &Name, value: Option<Value>| {
            if value.as_ref().is_some_and(|it| it.depth() >= limits::VALUE_DEPTH / 2) {
                return Err("that value is nested too deeply".to_owned());
            }
            runtime::write(self.job, role, &self.given["parties"][role], key, value);
            Ok(Value::NULL)
        };
        let key = |word: &Value| Name::from(python::str(word));
        match (words[0].as_str(), &words[1..]) {
            (Some("get"), [_, ..]) => look_into("runtime_properties", all, words),
            (Some("pop"), [name, default @ ..]) => match all.get(&key(name)) {
                Some(value) => write(&key(name), None).map(|_| value.clone()),
                None => default.first().cloned().ok_or_else(|| missing("runtime_properties", name)),
            },
            (Some("setdefault"), [name, default]) => match all.get(&key(name)) {
                Some(value) => Ok(value.clone()),
                None => write(&key(name), Some(default.clone())).map(|_| default.clone()),
            },
            (Some("update"), [more]) if more.as_map().is_some() => more
                .entries()
                .iter()
                .try_fold(Value::NULL, |_, (key, it)| write(key, Some(it.clone()))),
            (Some("clear"), []) if all.get("clear").is_none() => {
                all.entries().keys().try_fold(Value::NULL, |_, key| write(key, None))
            }
            (_, [new]) => match steps(&words[0]).split_first() {
                Some((Step::Key(key), path)) if path.len() < limits::VALUE_DEPTH / 2 => {
                    let changed = placed(&all[key], path, new.clone());
                    write(key, Some(changed.ok_or("that list has no such item")?))
                }
                _ => Err("that is not the path of a runtime property".to_owned()),
            },
            _ => look_into("runtime_properties", all, words),
        }
    }
}

/// Reads the map of this name by a path, or by a method of Python's maps.
fn look_into(name: &str, map: &Value, words: &[Value]) -> Answer {
    let entries =
        || map.entries().iter().map(|(key, value)| (Value::from(key.clone()), value.clone()));
    match (words[0].as_str(), &words[1..]) {
        (Some("get"), [key, default @ ..]) => {
            Ok(map.get(&python::str(key)).or(default.first()).cloned().unwrap_or_default())
        }
        (_, [_, ..]) if name == "runtime_properties" => {
            Err("it takes a path and one value".to_owned())
        }
        (_, [_, ..]) => Err(format!("`{name}` cannot be changed")),
        _ if let Some(found) = map.at(&steps(&words[0])) => Ok(found.clone()),
        (Some("keys"), []) => Ok(Value::list(entries().map(|(key, _)| key))),
        (Some("values"), []) => Ok(Value::list(entries().map(|(_, value)| value))),
        (Some("items"), []) => Ok(Value::list(entries().map(|(key, it)| Value::list([key, it])))),
        _ => Err(missing(name, &words[0])),
    }
}

fn missing(name: &str, path: &Value) -> String {
    format!("there is no `{}` in `{name}`", python::str(path))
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
