//! The manual's page of commands and options, from their definitions.

use clap::{Arg, Command};

const PREFACE: &str = "# Commands and options

<!-- Made by `calor man --markdown > docs/commands.md`. Edit the definitions in crates/calor/src. -->

[The command line](cli.md) explains how these work together.
";

pub(crate) fn markdown(calor: Command) -> String {
    let mut calor = calor.disable_help_subcommand(true).disable_help_flag(true);
    calor.build();
    let mut page = format!("{PREFACE}\n| Command | Does |\n|---|---|\n");
    for command in calor.get_subcommands() {
        let name = command.get_name();
        page += &format!("| [`{name}`](#calor-{name}) | {} |\n", about(command));
    }
    page += "\n## Options of every command\n";
    page += &table(calor.get_arguments().filter(|option| option.is_global_set()));
    calor.get_subcommands_mut().for_each(|command| section(&mut page, "calor", command));
    page
}

fn section(page: &mut String, parent: &str, command: &mut Command) {
    let name = format!("{parent} {}", command.get_name());
    let usage = command.render_usage().to_string();
    let usage = usage.trim_start_matches("Usage: ");
    *page += &format!("\n## {name}\n\n{}: `{usage}`\n", about(command));
    *page += &table(command.get_arguments().filter(|option| !option.is_global_set()));
    command.get_subcommands_mut().for_each(|inner| section(page, &name, inner));
}

fn about(command: &Command) -> String {
    command.get_about().map(ToString::to_string).unwrap_or_default()
}

fn table<'a>(options: impl Iterator<Item = &'a Arg>) -> String {
    let rows: String = options.filter(|option| !option.is_hide_set()).map(row).collect();
    if rows.is_empty() { rows } else { format!("\n| Argument | Meaning |\n|---|---|\n{rows}") }
}

fn row(option: &Arg) -> String {
    let short = option.get_short().map(|letter| format!("-{letter}, ")).unwrap_or_default();
    let mut meaning = Vec::from_iter(option.get_help().map(ToString::to_string));
    if option.get_action().takes_values() {
        let choices: Vec<_> =
            option.get_possible_values().iter().map(|it| it.get_name().to_owned()).collect();
        meaning.extend((!choices.is_empty()).then(|| format!("[{}]", choices.join(", "))));
        let defaults =
            option.get_default_values().iter().filter(|_| !option.is_hide_default_value_set());
        meaning.extend(defaults.map(|default| format!("[default: {}]", default.display())));
    }
    meaning.extend(option.get_env().map(|name| format!("[variable: `{}`]", name.display())));
    let cells = [format!("`{short}{option}`"), meaning.join(" ")];
    format!("| {} |\n", cells.map(|cell| cell.replace('|', "\\|")).join(" | "))
}
