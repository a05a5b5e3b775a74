//! What a guest's answer to a run means.

use calor_core::Failure;
use calor_model::{Map, Value, python};

use crate::cloud::Text;
use crate::software::text::printable;

const STDOUT: &str = "deploy_stdout";
const STDERR: &str = "deploy_stderr";
const STATUS_CODE: &str = "deploy_status_code";
/// `calor-agent` has ended the run after this many seconds.
const TIME_LIMIT: &str = "deploy_time_limit";

const TAIL_LINES: usize = 15;

/// The deployment's outputs after `answer`. A declared one that it leaves out keeps its value.
pub(super) fn outputs(before: &Value, declared: &Value, answer: &Value) -> Value {
    let mut outputs = before.entries().clone();
    for name in declared.items().iter().map(|output| output["name"].str()) {
        outputs.extend(answer.get(name).map(|value| (name.into(), value.clone())));
    }
    outputs.extend([STDOUT, STDERR, STATUS_CODE].map(|name| (name.into(), answer[name].clone())));
    outputs.into()
}

/// Every attribute that can be read, null where there is no output for it.
pub(super) fn attributes(outputs: &Value, declared: &Value) -> Map {
    let names = declared.items().iter().map(|output| output["name"].str()).chain([
        STDOUT,
        STDERR,
        STATUS_CODE,
    ]);
    names.map(|name| (name.into(), Value::NULL)).chain(outputs.entries().clone()).collect()
}

/// `step` reads as "`install` on server `web`". `scrub` masks secrets, before a cut can split one.
pub(super) fn failure(
    step: &str,
    declared: &Value,
    answer: &Value,
    scrub: impl Fn(&str) -> String,
) -> Option<Failure> {
    let shown = |value: &Value| scrub(&python::str(value));
    let code = &answer[STATUS_CODE];
    let mut causes = Vec::new();
    if let Some(limit) = answer.get(TIME_LIMIT) {
        causes.push(format!("its time limit of {} s ran out", printable(&shown(limit))));
    } else if has_bad_status(answer) {
        causes.push(format!("it exited with status {}", printable(&shown(code))));
    }
    for output in
        declared.items().iter().filter(|output| output["error_output"].as_bool() == Some(true))
    {
        let name = output["name"].str();
        causes.extend(
            answer.get(name).map(|value| format!("it set `{name}`: {}", printable(&shown(value)))),
        );
    }
    if causes.is_empty() {
        return None;
    }
    let mut message = format!("{step} failed: {}", causes.join(", and "));
    let streams = [("stderr", &answer[STDERR]), ("stdout", &answer[STDOUT])];
    if let Some((stream, text)) =
        streams.into_iter().find(|(_, text)| !text.str().trim().is_empty())
    {
        let text = shown(text);
        let mut tail: Vec<_> =
            text.trim_end().lines().rev().take(TAIL_LINES).map(printable).collect();
        tail.reverse();
        message += &format!("; its {stream} ends:\n  {}", tail.join("\n  "));
    }
    Some(Failure::new(message))
}

/// Of an answer, or of the outputs after one.
pub(super) fn has_bad_status(answer: &Value) -> bool {
    let code = &answer[STATUS_CODE];
    python::truthy(code) && code.as_str() != Some("0")
}

/// A success, with a value of the right type for each output.
pub(super) fn simulated(declared: &Value) -> Value {
    let sample = |output: &Value| match output["type"].str() {
        "Number" => 0.into(),
        "Boolean" => false.into(),
        "Json" => Value::empty_map(),
        "CommaDelimitedList" => Vec::new().into(),
        _ => "simulated".into(),
    };
    let wanted =
        declared.items().iter().filter(|output| output["error_output"].as_bool() != Some(true));
    let fixed = [(STDOUT, "".into()), (STDERR, "".into()), (STATUS_CODE, 0.into())];
    Value::map::<&str, Value>(
        wanted.map(|output| (output["name"].str(), sample(output))).chain(fixed),
    )
}
