//! The format of `heat.conf`.

use std::collections::BTreeMap;

use anyhow::{Result, bail};

/// The options that are set, by section and name. Whatever is read is taken out.
pub(super) struct Ini(BTreeMap<(String, String), String>);

impl Ini {
    /// An error quotes nothing, as any line may hold a password.
    pub(super) fn parse(name: &str, text: &str) -> Result<Self> {
        let (mut options, mut section, mut last) = (BTreeMap::new(), None, None);
        for (index, written) in text.trim_start_matches('\u{feff}').lines().enumerate() {
            let line = written.trim();
            if line.is_empty() || line.starts_with(['#', ';']) {
                last = None;
            } else if let Some(key) = last.as_ref().filter(|_| written.starts_with([' ', '\t'])) {
                options
                    .entry(Clone::clone(key))
                    .and_modify(|value| *value = format!("{value}\n{line}"));
            } else if let Some(title) = line.strip_prefix('[').and_then(|it| it.strip_suffix(']')) {
                let is_default = title.eq_ignore_ascii_case("DEFAULT");
                section =
                    Some(if is_default { title.to_uppercase() } else { title.to_lowercase() });
                last = None;
            } else if let Some((section, (key, value))) =
                section.as_ref().zip(line.split_once(['=', ':']))
            {
                let key = (section.clone(), key.trim().to_owned());
                options.insert(key.clone(), unquoted(value.trim()).to_owned());
                last = Some(key);
            } else {
                bail!("{name}:{}: expected `[section]`, or `name = value` below one", index + 1);
            }
        }
        options.retain(|_, value: &mut String| !value.is_empty());
        Ok(Self(options))
    }

    /// One that refers to another option with `$` is left, as that may be any of Heat's defaults.
    pub(super) fn take(&mut self, section: &str, name: &str) -> Option<String> {
        let key = (section.to_owned(), name.to_owned());
        let plain = self.0.get(&key)?.replace("$$", "").replace("\\$", "");
        let refers =
            |rest: &str| rest.starts_with(|it: char| it.is_ascii_alphabetic() || "_{".contains(it));
        if plain.split('$').skip(1).any(refers) {
            return None;
        }
        self.0.remove(&key).map(|value| value.replace("\\$", "$$").replace("$$", "$"))
    }

    pub(super) fn left(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.keys().map(|(section, name)| (section.as_str(), name.as_str()))
    }
}

fn unquoted(value: &str) -> &str {
    let within = |quote| value.strip_prefix(quote)?.strip_suffix(quote);
    within('"').or(within('\'')).unwrap_or(value)
}
