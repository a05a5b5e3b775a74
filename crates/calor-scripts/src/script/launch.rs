//! The shell commands that put a script's files in place and start it.

use std::fmt::Write;

use calor_model::{Data, Value, python};

use super::Runner;
use crate::shell::quote;

pub(super) const RELAY: &str = include_str!("../../guest/relay.sh");

macro_rules! library {
    ($($path:literal),*) => { [$((concat!("lib/", $path), include_str!(concat!("../../guest/", $path)))),*] };
}

const PYTHON: [(&str, &str); 9] = library![
    "calor_link.py",
    "calor_run.py",
    "cloudify/__init__.py",
    "cloudify/decorators.py",
    "cloudify/exceptions.py",
    "cloudify/state.py",
    "fabric/__init__.py",
    "fabric/api.py",
    "fabric/context_managers.py"
];

/// Inputs that are for the runner, and do not become variables.
const RESERVED: [&str; 5] = ["process", "script_path", "fabric_env", "use_sudo", "hide_output"];

/// A script that makes a private folder for one run, and prints its path. It is sent as input, so
/// that no value shows in a list of processes.
pub(super) fn setup(
    given: &Value,
    runner: Runner,
    default_folder: Option<&str>,
    modules: &[(String, String)],
) -> String {
    let base = given["inputs"]["process"]["base_dir"].as_str();
    let base = base.map_or_else(|| r#""${TMPDIR:-/tmp}/cloudify-ctx-$(id -u)""#.to_owned(), quote);
    let mut script = format!(
        "set -e\numask 077\nbase={base}\nmkdir -p \"$base/work\"\n\
         [ -O \"$base/work\" ] && [ -O \"$base\" ] || {{ echo \"$base belongs to another user\" >&2; exit 1; }}\n\
         cd \"$(mktemp -d \"$base/run.XXXXXX\")\"\nmkfifo requests\n"
    );
    let name = format!("script/{}", file_name(given));
    let launcher = launcher(given, runner, default_folder, &name);
    let own = [
        ("bin/ctx", include_str!("../../guest/ctx")),
        ("launch", &launcher),
        (&name, given["script"].as_str().unwrap_or_default()),
    ];
    let modules = modules.iter().map(|(path, text)| (path.as_str(), text.as_str()));
    for (path, text) in modules.chain(own).chain(PYTHON) {
        let folder = path.rsplit_once('/').map_or(".", |(folder, _)| folder);
        let _ = writeln!(
            script,
            "[ -d {0} ] || mkdir -p {0}; printf %s {1} >{2}",
            quote(folder),
            quote(text),
            quote(path)
        );
    }
    script + &format!("chmod +x bin/ctx {}\npwd\n", quote(&name))
}

/// Runs a command as fabric does: in a login shell, with `sudo` if it is for another `user`.
/// `sudo` reads one line of input for a password first, if `has_password`.
pub(super) fn as_user(command: &str, user: Option<&str>, has_password: bool) -> String {
    let Some(user) = user else { return command.to_owned() };
    let command = format!("-u {} sh -c {}", quote(user), quote(command));
    match has_password {
        // The password goes to a `sudo` of its own, so the command's input is never mixed with it.
        true => format!(
            "IFS= read -r word; printf '%s\\n' \"$word\" | sudo -S -p '' -v; sudo -n {command}; exit $?"
        ),
        false => format!("sudo -n {command}"),
    }
}

pub(super) fn in_login_shell(command: &str) -> String {
    format!("exec \"$(command -v bash || echo sh)\" -l -c {}", quote(command))
}

fn file_name(given: &Value) -> &str {
    let path =
        given["script_path"].as_str().and_then(|path| path.split('?').next()?.rsplit('/').next());
    path.filter(|name| !name.trim_matches('.').is_empty()).unwrap_or("inline")
}

/// The wrapper that sets the variables and starts the script. Its folder is `$1`.
fn launcher(given: &Value, runner: Runner, default_folder: Option<&str>, name: &str) -> String {
    let (inputs, process) = (&given["inputs"], &given["inputs"]["process"]);
    let mut script = String::from("calor_folder=$1\numask 022\n");
    let mut odd_names = String::new();
    let variables = inputs
        .entries()
        .iter()
        .filter(|(key, _)| runner != Runner::FabricTask && !RESERVED.contains(&&***key));
    for (key, value) in variables.chain(process["env"].entries()) {
        let pair = quote(&format!("{key}={}", spelled(value)));
        let is_plain = key.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
            && key.starts_with(|it: char| !it.is_ascii_digit());
        let _ =
            if is_plain { writeln!(script, "export {pair}") } else { write!(odd_names, " {pair}") };
    }
    script += "export PATH=\"$calor_folder/bin:$PATH\" PYTHONPATH=\"$calor_folder/lib${PYTHONPATH:+:$PYTHONPATH}\"\n\
               export PYTHONUNBUFFERED=1 PYTHONDONTWRITEBYTECODE=1\ncd \"$calor_folder/../work\"\n";
    let _ = match (process["cwd"].as_str(), default_folder) {
        (Some(folder), _) => writeln!(script, "cd {} || exit", quote(folder)),
        (None, Some(folder)) => writeln!(script, "cd {} 2>/dev/null", quote(folder)),
        (None, None) => Ok(()),
    };

    let env = if odd_names.is_empty() { String::new() } else { format!("env --{odd_names} ") };
    let path = format!("\"$calor_folder\"/{}", quote(name));
    let python = format!("exec {env}python3 \"$calor_folder/lib/calor_run.py\"");
    let arguments: String =
        process["args"].items().iter().map(|it| format!(" {}", quote(&python::str(it)))).collect();
    let prefix = process["command_prefix"].as_str().unwrap_or(if name.ends_with(".ps1") {
        "pwsh"
    } else {
        ""
    });
    let by_itself = format!("exec {env}{prefix} {path}{arguments}\n");
    let text = given["script"].as_str();
    let first_line =
        text.and_then(|text| text.lines().next()).filter(|line| line.starts_with("#!"));
    let is_inline = given["script_path"].is_null();
    let is_python = name.ends_with(".py")
        || (is_inline && first_line.is_some_and(|line| line.contains("python")));
    script
        + &match process["eval_python"].as_bool() {
            _ if runner == Runner::FabricTask => {
                format!("{python} task {}\n", if text.is_some() { path.as_str() } else { "''" })
            }
            Some(false) => by_itself,
            None if is_inline && first_line.is_none() => format!(
                "python3 -c 'import ast, sys; ast.parse(open(sys.argv[1]).read())' {path} 2>/dev/null &&\n\
                 {python} script {path}\n{by_itself}"
            ),
            None if !is_python => by_itself,
            _ => format!("{python} script {path}\n"),
        }
}

fn spelled(value: &Value) -> String {
    match value.data() {
        Data::Map(_) | Data::List(_) | Data::Bool(_) => python::dumps(value),
        _ => python::str(value).into_owned(),
    }
}
