//! What the first layout kept only in the text of an output's error.

use calor_core::OutputErrorKind;

use super::Fields;
use super::history::between;

pub(super) fn add_error_kinds(stack: &mut Fields) {
    let Some(mut outputs) = stack.get::<Vec<Fields>>("outputs") else { return };
    for output in &mut outputs {
        if let Some(kind) = output.get::<String>("error").as_deref().and_then(kind_of) {
            output.set("error_kind", kind);
        }
    }
    stack.set("outputs", outputs);
}

fn kind_of(error: &str) -> Option<OutputErrorKind> {
    if error == "its value is not known" {
        return Some(OutputErrorKind::NotKnown);
    }
    let (parameter, rest) = error.split_once("there is no parameter `")?.1.split_once('`')?;
    let note = between(rest.split_once("; ")?.1, "in output `", "`").filter(|it| !it.contains(';'));
    let (output, resource) = note?.split_once("` of `")?;
    let [parameter, output, resource] = [parameter, output, resource].map(Into::into);
    Some(OutputErrorKind::UndeclaredParameter { parameter, output, resource })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use super::*;

    #[test]
    fn errors_get_their_kinds() {
        let undeclared = "n.yaml:4:9: there is no parameter `p` (declare it under `parameters`)";
        let once = format!("{undeclared}; in output `o` of `inner`");
        let twice = format!("{once}; in output `o` of `outer`");
        let errors =
            [None, Some("its value is not known"), Some(undeclared), Some(&once), Some(&twice)];
        let stack = json!({"outputs": errors.map(|error| json!({"error": error}))});
        let mut stack = serde_json::from_str(&stack.to_string()).unwrap();
        add_error_kinds(&mut stack);
        let outputs: Vec<Json> = stack.get("outputs").unwrap();
        let passed_up = json!({"parameter": "p", "output": "o", "resource": "inner"});
        assert_eq!(
            outputs.iter().map(|output| output["error_kind"].clone()).collect::<Json>(),
            json!([null, "not_known", null, {"undeclared_parameter": passed_up}, null])
        );
    }
}
